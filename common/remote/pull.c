#include "remote/pull.h"

#include "fold/history_access.h"
#include "ledger/dropped_state.h"
#include "ledger/ledger.h"
#include "ledger/ledger_files.h"
#include "ledger/ledger_upkeep.h"
#include "ledger/tree.h"
#include "objects/pack_transfer.h"
#include "objects/progress_meter.h"
#include "objects/whole_content.h"
#include "sys/path.h"

#define SCRATCH "incoming"

void pull_free(struct pull *pull)
{
    history_cleanup(&pull->theirs);
    VEC_FREE(&pull->wanted);
    free(pull->tried);
}

static int read_ledger(struct pull *pull)
{
    const struct transfer *transfer = pull->transfer;
    const struct manifest *manifest = &transfer->manifest;
    struct ledger_file_path path = ledger_file_path(1, manifest->name.segments, false);
    TRY(tree_remove_at(transfer->scratch, FOLDER_LEDGER));
    TRY(transfer_put_scratch(transfer, path.text, &manifest->ledger));
    struct history *theirs = pull->theirs = calloc(1, sizeof *theirs);
    if (!theirs)
        return -ENOMEM;
    theirs->store = STORE_CLOSED;
    TRY(theirs->store.root = dir_open_at(transfer->scratch, "."));
    TRY(history_refresh(theirs));
    return theirs->segments.count == manifest->name.segments && !theirs->lost_segments ? 0
                                                                                       : -EBADMSG;
}

static int check_ancestry(const struct pull *pull)
{
    const struct transfer *transfer = pull->transfer;
    const hashes *ours = &transfer->history->segments, *theirs = &pull->theirs->segments;
    size_t shared = MIN(ours->count, theirs->count);
    if (!shared || hash_equal(ours->items[shared - 1], theirs->items[shared - 1]))
        return 0;
    problem_say(transfer->why, "this history and that of '%s' have diverged; nothing was pulled",
                transfer->remote);
    return problem_hint(transfer->why,
                        "pull into a new directory with -C, and push this history to a new remote");
}

static int list_wanted(struct pull *pull, const struct version *version)
{
    const struct history *ours = pull->transfer->history, *theirs = pull->theirs;
    if (!version) /* the one that is ahead knows best what was pruned */
        return tree_kept_contents(theirs->segments.count < ours->segments.count ? ours : theirs,
                                  &pull->wanted);
    AUTO_TREE struct tree tree;
    TRY(tree_of(pull->theirs, version->number, &tree));
    VEC_EACH (entry, &tree.entries)
        if (entry_stored_content(*entry))
            TRY(VEC_PUSH(&pull->wanted, *entry_stored_content(*entry)));
    return 0;
}

/* Lists the homes whose packs are lacking, and leaves in `wanted` only what lacks some. */
static int find_lacking(struct pull *pull, hashes *homes)
{
    struct objects *objects = pull->transfer->history->objects;
    size_t left = 0;
    TRY(objects_refresh(objects));
    VEC_EACH (hash, &pull->wanted) {
        AUTO_VEC hashes lacking = {0};
        TRY(pack_transfer_lacking(objects, *hash, &lacking));
        hashes_sort_unique(&lacking);
        VEC_EACH (home, &lacking)
            TRY(VEC_PUSH(homes, *home));
        if (lacking.count)
            pull->wanted.items[left++] = *hash;
    }
    pull->wanted.count = left;
    hashes_sort_unique(homes);
    return 0;
}

/* With NULL for `homes`, it chooses all that have not been tried. */
static int choose_packs(struct pull *pull, const hashes *homes, strings *paths)
{
    struct transfer *transfer = pull->transfer;
    VEC_EACH (pack, &transfer->manifest.packs) {
        bool *chosen = &pull->tried[pack - transfer->manifest.packs.items], useful = !homes;
        for (size_t i = 0; !useful && i < pack->homes.count; i++)
            useful = hashes_have(homes, pack->homes.items[i]);
        if (!useful || TAKE(*chosen, true) || !transfer_remote_has_pack(transfer, pack))
            continue;
        AUTO_VEC hashes unused = {0};
        if (pack_transfer_describe(transfer->history->objects, pack->name, &unused, NULL) < 0)
            TRY(strings_add(paths, manifest_pack_path(pack->name).text));
    }
    return 0;
}

/* A pack that arrives damaged is dropped: what needs it is then reported as lacking. */
static int download_packs(struct pull *pull, const strings *paths)
{
    struct transfer *transfer = pull->transfer;
    TRY(rclone_copy(transfer->remote, transfer->scratch_path, paths, true, transfer->why));
    AUTO_CLOSE int folder = dir_open_at(transfer->scratch, "packs");
    AUTO_METER struct meter meter;
    const struct pace *pace = meter_start(&meter, "checking", 0);
    VEC_EACH (path, paths) {
        const struct remote_pack *pack = manifest_pack(&transfer->manifest, path_base(*path));
        int result = folder < 0
                         ? folder
                         : pack_transfer_import(transfer->history->objects, folder, pack->name,
                                                pack->public ? 0644 : 0600, pace);
        if (result == -EBADMSG || result == -ENOENT)
            unlinkat(transfer->scratch, *path, 0);
        else if (result < 0)
            return problem_with(transfer->why, result, "cannot take in pack %s", pack->name);
        transfer->packs += result == 0;
        transfer->bytes += result == 0 ? pack->size : 0;
    }
    return 0;
}

/* A healed content, or one with a loose copy, lacks packs and still reads. */
static void drop_readable(struct pull *pull)
{
    size_t left = 0;
    VEC_EACH (hash, &pull->wanted)
        if (objects_verify(pull->transfer->history->objects, *hash, NULL) < 0)
            pull->wanted.items[left++] = *hash;
    pull->wanted.count = left;
}

/* Each round's packs name the bases that the next must bring. What is then still unreadable may
 * have been healed by any pack. */
static int choose_next_round(struct pull *pull, strings *paths)
{
    AUTO_VEC hashes homes = {0};
    TRY(find_lacking(pull, &homes));
    TRY(choose_packs(pull, &homes, paths));
    if (paths->count)
        return 0;
    drop_readable(pull);
    return pull->wanted.count ? choose_packs(pull, NULL, paths) : 0;
}

static int fetch_contents(struct pull *pull, const struct version *version)
{
    const struct transfer *transfer = pull->transfer;
    pull->tried = calloc(transfer->manifest.packs.count + 1, sizeof *pull->tried);
    int result = pull->tried ? list_wanted(pull, version) : -ENOMEM;
    while (result == 0) {
        AUTO_STRINGS strings paths = {0};
        if ((result = choose_next_round(pull, &paths)) < 0)
            break;
        if (!paths.count)
            return 0;
        TRY(download_packs(pull, &paths));
    }
    return problem_with(transfer->why, result, "cannot tell which packs are needed");
}

static int import_segment(const struct segment *segment, void *context)
{
    const struct history *history = context;
    TRY(lease_check(&history->lease));
    TRY(ledger_import(&history->store, segment));
    ledger_tidy(&history->store, segment->number);
    return 0;
}

static int import_ledger(struct pull *pull)
{
    const struct transfer *transfer = pull->transfer;
    struct history *history = transfer->history;
    int result = history_lock(history, true);
    if (result == 0) {
        TRY(check_ancestry(pull));
        result = store_sync_parents(&history->store);
    }
    if (result == 0)
        result = store_raise_format(&history->store, history_format(pull->theirs));
    if (result == 0)
        result =
            ledger_read(transfer->scratch, history->segments.count + 1, import_segment, history);
    history_unlock(history);
    return result < 0 ? problem_with(transfer->why, result, "cannot extend the ledger") : 0;
}

static int open_target(const char *given, struct history **history, struct buf *why)
{
    dir_make_all(given);
    if (mkdir(given, 0777) < 0 && errno != EEXIST)
        return problem_with(why, last_error(), "cannot make '%s'", given);
    AUTO_FREE char *dir = realpath(given, NULL);
    if (!dir)
        return problem_with(why, last_error(), "cannot use '%s'", given);
    return store_exists(dir) ? history_access_current(dir, SCAN_FOR_NEW_WRITERS, history, why)
                             : history_access_open(dir, true, history, why);
}

static int refuse_empty(const struct transfer *transfer)
{
    problem_say(transfer->why, "'%s' has no intact history", transfer->remote);
    return problem_hint(transfer->why, "name the very place that `ckptsafe push` was given");
}

int pull_prepare(struct pull *pull, const char *dir)
{
    struct transfer *transfer = pull->transfer;
    struct manifest_name name;
    bool has_history = false;
    TRY(transfer_list_remote(transfer));
    VEC_EACH (file, &transfer->files)
        has_history |= manifest_is_whole(file, &name);
    if (!has_history)
        return refuse_empty(transfer);
    TRY(open_target(dir, &transfer->history, transfer->why));
    TRY(transfer_begin(transfer, SCRATCH));
    TRY(transfer_fetch_manifest(transfer));
    if (!transfer->manifest.name.segments)
        return refuse_empty(transfer);
    int result = read_ledger(pull);
    if (result < 0)
        return problem_with(transfer->why, result, "cannot read the ledger of '%s'",
                            transfer->remote);
    transfer->newest = history_count(pull->theirs);
    return check_ancestry(pull);
}

int pull_fetch(struct pull *pull, const struct version *version)
{
    struct transfer *transfer = pull->transfer;
    const struct store *store = &transfer->history->store;
    /* Without it, the packs would be pruned before a version names them. */
    AUTO_LEASE struct lease packing = {0};
    int result = lease_take(store, LEASE_PACKING, true, &packing);
    if (result < 0)
        return problem_with(transfer->why, result, "cannot work in '%s'", store->path);
    TRY(fetch_contents(pull, version));
    TRY(import_ledger(pull));
    tree_remove_at(store->root, SCRATCH);
    if (!pull->wanted.count)
        return 0;
    problem_say(transfer->why,
                "the rest was pulled, but %zu of the saved files are missing or damaged at '%s'",
                pull->wanted.count, transfer->remote);
    return problem_hint(
        transfer->why,
        "`ckptsafe verify` names their versions; pull again if a push was under way");
}
