/* Packs come first and the ledger last, so a cut pull leaves no version without its data. */
#include "ledger/refs.h"
#include "ledger/segment_files.h"
#include "ledger/tree.h"
#include "objects/pack_transfer.h"
#include "remote/transfer.h"
#include "sys/path.h"

#define SCRATCH "incoming"

struct pull {
    struct session *session;
    struct history *theirs;  /* has no store but the downloaded ledger */
    struct version *version; /* of REF, or NULL */
    hashes wanted;
    bool *tried; /* for each of the manifest's packs */
};

static void pull_free(struct pull *pull)
{
    history_cleanup(&pull->theirs);
    VEC_FREE(&pull->wanted);
    free(pull->tried);
}

static int read_ledger(struct pull *pull)
{
    const struct session *session = pull->session;
    const struct manifest *manifest = &session->manifest;
    struct ledger_path path = ledger_path(1, manifest->name.segments, false);
    TRY(tree_remove_at(session->scratch, FOLDER_LEDGER));
    AUTO_CLOSE int folder = path_open_folder(session->scratch, path.text, true);
    TRY(folder);
    TRY(store_put_file(&session->history->store, folder, path_base(path.text), &manifest->ledger));
    struct history *theirs = pull->theirs = calloc(1, sizeof *theirs);
    if (!theirs)
        return -ENOMEM;
    theirs->store = STORE_CLOSED;
    TRY(theirs->store.root = dir_open_at(session->scratch, "."));
    TRY(history_refresh(theirs));
    return theirs->segments.count == manifest->name.segments && !theirs->lost_segments ? 0
                                                                                       : -EBADMSG;
}

static int check_ancestry(const struct pull *pull)
{
    const hashes *ours = &pull->session->history->segments, *theirs = &pull->theirs->segments;
    size_t shared = MIN(ours->count, theirs->count);
    if (!shared || hash_equal(ours->items[shared - 1], theirs->items[shared - 1]))
        return EXIT_FINE;
    fail("this history and that of '%s' have diverged; nothing was pulled", pull->session->remote);
    return hint("pull into a new directory with -C, and push this history to a new remote");
}

static int list_wanted(struct pull *pull)
{
    const struct history *ours = pull->session->history, *theirs = pull->theirs;
    if (!pull->version) /* the one that is ahead knows best what was pruned */
        return tree_kept_contents(theirs->segments.count < ours->segments.count ? ours : theirs,
                                  &pull->wanted);
    AUTO_TREE struct tree tree;
    TRY(tree_of(pull->theirs, pull->version->number, &tree));
    VEC_EACH (entry, &tree.entries)
        if ((*entry)->type == ENTRY_FILE)
            TRY(VEC_PUSH(&pull->wanted, (*entry)->hash));
    return 0;
}

/* Lists the homes whose packs are lacking, and leaves in `wanted` only what lacks some. */
static int find_lacking(struct pull *pull, hashes *homes)
{
    struct objects *objects = pull->session->history->objects;
    size_t left = 0;
    homes->count = 0;
    TRY(objects_refresh(objects));
    VEC_EACH (hash, &pull->wanted) {
        AUTO_VEC hashes lacking = {0};
        TRY(packs_lacking(objects, *hash, &lacking));
        hashes_settle(&lacking);
        VEC_EACH (home, &lacking)
            TRY(VEC_PUSH(homes, *home));
        if (lacking.count)
            pull->wanted.items[left++] = *hash;
    }
    pull->wanted.count = left;
    hashes_settle(homes);
    return 0;
}

/* With NULL for `homes`, it chooses all that have not been tried. */
static int choose_packs(struct pull *pull, const hashes *homes, strings *paths)
{
    struct session *session = pull->session;
    VEC_EACH (pack, &session->manifest.packs) {
        bool *chosen = &pull->tried[pack - session->manifest.packs.items], useful = !homes;
        for (size_t i = 0; !useful && i < pack->homes.count; i++)
            useful = hashes_have(homes, pack->homes.items[i]);
        if (!useful || TAKE(*chosen, true) || !session_has_pack(session, pack))
            continue;
        AUTO_VEC hashes unused = {0};
        if (packs_describe(session->history->objects, pack->name, &unused, NULL) < 0)
            TRY(strings_add(paths, remote_pack_path(pack->name).text));
    }
    return 0;
}

/* A pack that arrives damaged is dropped: what needs it is then reported as lacking. */
static int download(struct pull *pull, const strings *paths)
{
    struct session *session = pull->session;
    REQUIRE(rclone_copy(session->remote, session->scratch_path, paths, true));
    AUTO_CLOSE int folder = dir_open_at(session->scratch, "packs");
    AUTO_METER struct meter meter;
    const struct pace *pace = meter_start(&meter, "checking", 0);
    VEC_EACH (path, paths) {
        const struct remote_pack *pack = manifest_pack(&session->manifest, path_base(*path));
        int result = folder < 0 ? folder
                                : packs_import(session->history->objects, folder, pack->name,
                                               pack->public ? 0644 : 0600, pace);
        if (result == -EBADMSG || result == -ENOENT)
            unlinkat(session->scratch, *path, 0);
        else if (result < 0)
            return fail_with(result, "cannot take in pack %s", pack->name);
        session->packs += result == 0;
        session->bytes += result == 0 ? pack->size : 0;
    }
    return EXIT_FINE;
}

/* A healed content, or one with a loose copy, lacks packs and still reads. */
static void drop_readable(struct pull *pull)
{
    size_t left = 0;
    VEC_EACH (hash, &pull->wanted)
        if (objects_verify(pull->session->history->objects, *hash, NULL) < 0)
            pull->wanted.items[left++] = *hash;
    pull->wanted.count = left;
}

/* Each round's packs name the bases that the next must bring. What is then still unreadable may
 * have been healed by any pack. */
static int fetch_contents(struct pull *pull)
{
    AUTO_VEC hashes homes = {0};
    int result = list_wanted(pull);
    if (!(pull->tried = calloc(pull->session->manifest.packs.count + 1, sizeof *pull->tried)))
        result = -ENOMEM;
    while (result == 0) {
        AUTO_STRINGS strings paths = {0};
        if ((result = find_lacking(pull, &homes)) == 0)
            result = choose_packs(pull, &homes, &paths);
        if (result == 0 && !paths.count) {
            drop_readable(pull);
            result = pull->wanted.count ? choose_packs(pull, NULL, &paths) : 0;
        }
        if (result == 0 && !paths.count)
            return EXIT_FINE;
        if (result == 0)
            REQUIRE(download(pull, &paths));
    }
    return fail_with(result, "cannot tell which packs are needed");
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
    struct history *history = pull->session->history;
    int result = history_lock(history, true);
    if (result == 0) {
        REQUIRE(check_ancestry(pull));
        result = store_sync_parents(&history->store);
    }
    if (result == 0)
        result = ledger_read(pull->session->scratch, history->segments.count + 1, import_segment,
                             history);
    history_unlock(history);
    return result < 0 ? fail_with(result, "cannot extend the ledger") : EXIT_FINE;
}

/* The directory itself and no other, made if need be. */
static int open_target(const char *given, struct history **history)
{
    dir_make_all(given);
    if (mkdir(given, 0777) < 0 && errno != EEXIST)
        return fail_with(last_error(), "cannot make '%s'", given);
    AUTO_FREE char *dir = realpath(given, NULL);
    if (!dir)
        return fail_with(last_error(), "cannot use '%s'", given);
    return store_exists(dir) ? open_history(dir, SCAN_FOR_NEW_WRITERS, history)
                             : open_directory(dir, true, history);
}

static int refuse_empty(const struct session *session)
{
    fail("'%s' has no intact history", session->remote);
    hint("name the very place that `ckptsafe push` was given");
    return EXIT_FAILED;
}

static int prepare(struct pull *pull, const struct invocation *call)
{
    struct session *session = pull->session;
    struct manifest_name name;
    bool has_history = false;
    REQUIRE(rclone_list(session->remote, &session->files));
    VEC_EACH (file, &session->files)
        has_history |= manifest_is_whole(file, &name);
    if (!has_history)
        return refuse_empty(session);
    REQUIRE(open_target(call->dir, &session->history));
    REQUIRE(session_begin(session, SCRATCH));
    REQUIRE(session_fetch_manifest(session));
    if (!session->manifest.name.segments)
        return refuse_empty(session);
    int result = read_ledger(pull);
    if (result < 0) {
        fail_with(result, "cannot read the ledger of '%s'", session->remote);
        return EXIT_FAILED;
    }
    REQUIRE(check_ancestry(pull));
    return call->count > 1 ? find_version(pull->theirs, call->arguments[1], &pull->version)
                           : EXIT_FINE;
}

static int run(const struct invocation *call)
{
    AUTO_SESSION struct session session = SESSION_FOR(call->arguments[0]);
    CLEANUP(pull_free) struct pull pull = {.session = &session};
    AUTO_LEASE struct lease packing = {
        0}; /* or the packs would be pruned before a version names them */
    if (!*session.remote)
        return fail_usage(call, "REMOTE is empty");
    REQUIRE(prepare(&pull, call));
    int result = lease_take(&session.history->store, LEASE_PACKING, true, &packing);
    if (result < 0)
        return fail_with(result, "cannot work in '%s'", session.history->store.path);
    REQUIRE(fetch_contents(&pull));
    REQUIRE(import_ledger(&pull));
    tree_remove_at(session.history->store.root, SCRATCH);
    if (!pull.wanted.count)
        return session_report(&session, call, "pulled", history_count(pull.theirs));
    fail("the rest was pulled, but %zu of the saved files are missing or damaged at '%s'",
         pull.wanted.count, session.remote);
    return hint("`ckptsafe verify` names their versions; pull again if a push was under way");
}

const struct command COMMAND_PULL = {
    .name = "pull",
    .arguments = "REMOTE [REF]",
    .summary = "fetch history from an rclone remote",
    .details =
        "Makes the directory and its store if need be, and changes no live file: follow it with\n"
        "`ckptsafe rollback latest`. With a REF it fetches the list of all versions but only\n"
        "the data of that one. A pull that is cut goes on from there the next time. It\n"
        "refuses a history that has diverged from this one.",
    .least = 1,
    .most = 2,
    .reports = true,
    .run = run,
};
