#include "remote/push.h"

#include "ledger/ledger.h"
#include "ledger/tree.h"
#include "objects/pack_transfer.h"
#include "objects/progress_meter.h"
#include "objects/whole_content.h"
#include "sys/path.h"
#include "upkeep/upkeep.h"

#include <stdio.h>

#define SCRATCH "outgoing"
/* The keeper may replace packs while they are uploaded. The push then starts over. */
#define ATTEMPTS 5
#define START_OVER 1

/* The history at one moment. */
struct moment {
    uint64_t segments;
    uint32_t newest;
    hashes contents;
};

struct push {
    struct transfer *transfer;
    struct moment before, after; /* the packing */
    const struct moment *sent;
    struct manifest next;
    strings uploads;
    bool private;
};

static void push_free(struct push *push)
{
    VEC_FREE(&push->before.contents);
    VEC_FREE(&push->after.contents);
    manifest_free(&push->next);
    strings_free(&push->uploads);
}

static int note_moment(const struct history *history, struct moment *moment)
{
    *moment = (struct moment){history->segments.count, history_count(history), {0}};
    return tree_kept_contents(history, &moment->contents);
}

/* A content that is lost here does not count: it must not hold up the others for good. */
static bool is_all_packed(struct objects *objects, const hashes *contents)
{
    struct content_place place;
    VEC_EACH (hash, contents)
        if (objects_locate(objects, *hash, &place) < 0 ||
            (!place.packed && place.loose && objects_verify(objects, *hash, NULL) != -EBADMSG))
            return false;
    return true;
}

/* Versions that are made meanwhile are left for the next push. */
static int pack_everything(struct push *push)
{
    struct history *history = push->transfer->history;
    AUTO_METER struct meter meter;
    AUTO_UPKEEP struct upkeep upkeep = {.pace = meter_start(&meter, "packing", 0)};
    TRY(history_refresh(history));
    TRY(note_moment(history, &push->before));
    TRY(upkeep_pack(history, &upkeep));
    if (upkeep.waits_for_room) /* a hollow pack cannot be sent */
        return -ENOSPC;
    TRY(note_moment(history, &push->after));
    TRY(objects_refresh(history->objects));
    push->sent =
        is_all_packed(history->objects, &push->after.contents) ? &push->after : &push->before;
    return is_all_packed(history->objects, &push->sent->contents) ? 0 : -EAGAIN;
}

/* Takes over the pack's list of homes, so one that still has a list is not named yet. */
static int name_pack(struct push *push, struct remote_pack *pack)
{
    TRY(VEC_PUSH(&push->next.packs, *pack));
    pack->homes = (hashes){0};
    return 0;
}

static int add_local_pack(struct push *push, const char *name, const struct pace *pace)
{
    struct transfer *transfer = push->transfer;
    struct remote_pack *known = manifest_pack(&transfer->manifest, name);
    if (known && transfer_remote_has_pack(transfer, known))
        return name_pack(push, known);
    struct stat status;
    struct remote_path path = manifest_pack_path(name);
    TRY(sys_result(
        fstatat(transfer->history->store.root, path.text, &status, AT_SYMLINK_NOFOLLOW)));
    struct remote_pack pack = {.size = status.st_size, .public = (status.st_mode & 0044) == 0044};
    snprintf(pack.name, sizeof pack.name, "%s", name);
    int result = pack_transfer_describe(transfer->history->objects, name, &pack.homes, pace);
    if (result == 0)
        result = name_pack(push, &pack);
    VEC_FREE(&pack.homes);
    TRY(result);
    push->private |= !pack.public;
    transfer->packs++;
    transfer->bytes += pack.size;
    return strings_add(&push->uploads, path.text);
}

/* After a partial pull, or damage, the remote has what this store lacks, and must keep it. */
static int keep_remote_packs(struct push *push)
{
    struct transfer *transfer = push->transfer;
    AUTO_VEC VEC(struct remote_pack *) absent = {0};
    AUTO_VEC hashes lacking = {0};
    VEC_EACH (pack, &transfer->manifest.packs)
        if (pack->homes.count && transfer_remote_has_pack(transfer, pack))
            TRY(VEC_PUSH(&absent, pack));
    for (size_t i = 0; absent.count && !lacking.count && i < push->sent->contents.count; i++)
        TRY(pack_transfer_lacking(transfer->history->objects, push->sent->contents.items[i],
                                  &lacking));
    for (size_t i = 0; lacking.count && i < absent.count; i++)
        TRY(name_pack(push, absent.items[i]));
    return 0;
}

static int add_segment(const struct segment *segment, void *context)
{
    struct push *push = context;
    if (segment->number > push->sent->segments)
        return 0;
    push->next.name = (struct manifest_name){.segments = segment->number, .tip = segment->id};
    buf_add(&push->next.ledger, segment->raw, segment->raw_length);
    return segment->raw ? push->next.ledger.error : -EBADMSG;
}

/* The lease is held for the listing alone: a save that needs room must not wait for an upload. */
static int plan_upload(struct push *push)
{
    struct history *history = push->transfer->history;
    AUTO_STRINGS strings names = {0};
    {
        AUTO_LEASE struct lease lease = {0};
        TRY(lease_take(&history->store, LEASE_PACKING, true, &lease));
        TRY(pack_transfer_list(history->objects, &names));
    }
    AUTO_METER struct meter meter;
    const struct pace *pace = meter_start(&meter, "checking", 0);
    VEC_EACH (name, &names)
        TRY(add_local_pack(push, *name, pace));
    TRY(keep_remote_packs(push));
    push->next.format = history_format(history);
    return ledger_read(history->store.root, 1, add_segment, push);
}

/* Whether the remote has a ledger that is neither the local one nor the start of it. */
static bool has_foreign_manifest(const struct transfer *transfer)
{
    const hashes *ours = &transfer->history->segments;
    struct manifest_name name;
    VEC_EACH (file, &transfer->files)
        if (manifest_is_whole(file, &name) &&
            (name.segments > ours->count || !hash_equal(ours->items[name.segments - 1], name.tip)))
            return true;
    return false;
}

static int refuse_foreign(const struct transfer *transfer)
{
    problem_say(transfer->why,
                "'%s' is ahead of this history or has diverged from it; nothing there was changed",
                transfer->remote);
    return problem_hint(
        transfer->why,
        "`ckptsafe pull` takes it in if it is only ahead; otherwise push to a new remote");
}

static int upload_packs(struct push *push)
{
    struct transfer *transfer = push->transfer;
    const struct store *store = &transfer->history->store;
    int result =
        rclone_copy(store->path, transfer->remote, &push->uploads, push->private, transfer->why);
    VEC_EACH (path, &push->uploads)
        if (!file_exists_at(store->root, *path))
            return START_OVER;
    TRY(result);
    if (push->uploads.count)
        TRY(transfer_list_remote(transfer));
    VEC_EACH (pack, &push->next.packs)
        if (!transfer_remote_has_pack(transfer, pack))
            return problem_say(transfer->why, "pack %s has not arrived whole at '%s'", pack->name,
                               transfer->remote);
    return 0;
}

static int upload_manifest(struct push *push)
{
    struct transfer *transfer = push->transfer;
    AUTO_BUF struct buf text = {0};
    int result = manifest_encode(&push->next, &text);
    struct remote_path path = manifest_path(&push->next.name);
    if (result == 0 && hash_equal(push->next.name.hash, transfer->manifest.name.hash))
        return 0;
    if (result == 0)
        result = tree_remove_at(transfer->scratch, "history");
    if (result == 0)
        result = transfer_put_scratch(transfer, path.text, &text);
    if (result < 0)
        return problem_with(transfer->why, result, "cannot write in '%s'", transfer->scratch_path);
    const strings paths = {(char *[]){path.text}, 1, 1};
    TRY(rclone_copy(transfer->scratch_path, transfer->remote, &paths, push->private,
                    transfer->why));
    TRY(transfer_list_remote(transfer));
    const struct remote_file *arrived = remote_files_find(&transfer->files, path.text);
    if (!arrived || arrived->size != text.length)
        return problem_say(transfer->why, "the manifest has not arrived whole at '%s'",
                           transfer->remote);
    if (!has_foreign_manifest(transfer))
        return 0;
    TRY(rclone_delete(transfer->remote, &paths, transfer->why)); /* another machine was quicker */
    return refuse_foreign(transfer);
}

static int remove_superseded(struct push *push)
{
    struct transfer *transfer = push->transfer;
    AUTO_STRINGS strings manifests = {0};
    AUTO_STRINGS strings packs = {0};
    struct manifest_name name;
    int result = 0;
    for (size_t i = 0; result == 0 && i < transfer->files.count; i++) {
        const char *path = transfer->files.items[i].path, *pack = path_below("packs", path);
        if (manifest_name_parse(path, &name) && !hash_equal(name.hash, push->next.name.hash))
            result = strings_add(&manifests, path);
        else if (pack && pack_transfer_name_is_valid(pack) && !manifest_pack(&push->next, pack))
            result = strings_add(&packs, path);
    }
    if (result < 0)
        return problem_with(transfer->why, result, "cannot tidy '%s'", transfer->remote);
    TRY(rclone_delete(transfer->remote, &manifests, transfer->why));
    return rclone_delete(transfer->remote, &packs, transfer->why);
}

static int attempt_push(struct transfer *transfer)
{
    CLEANUP(push_free) struct push push = {.transfer = transfer};
    struct stat store;
    transfer->packs = transfer->bytes = 0;
    push.private = fstat(transfer->history->store.root, &store) < 0 || !(store.st_mode & S_IROTH);
    int result = pack_everything(&push);
    if (result == -EAGAIN) {
        problem_say(transfer->why, "some versions could not be packed, and only packs are pushed");
        return problem_hint(transfer->why, "`ckptsafe pack` says why");
    }
    if (result < 0)
        return problem_with(transfer->why, result, "cannot pack");
    if (!push.sent->newest)
        return problem_say(transfer->why, "there is no version to push yet");

    TRY(transfer_list_remote(transfer));
    if (remote_files_find(&transfer->files, "format")) { /* its packs would be removed as strays */
        problem_say(transfer->why, "'%s' is a store, not a remote", transfer->remote);
        return problem_hint(transfer->why, "push to a folder of its own, and pull from there");
    }
    if (has_foreign_manifest(transfer))
        return refuse_foreign(transfer);
    TRY(transfer_fetch_manifest(transfer));
    if ((result = plan_upload(&push)) == -ENOENT)
        return START_OVER;
    if (result < 0) {
        problem_with(transfer->why, result, "cannot push this store");
        if (result == -EBADMSG)
            problem_hint(transfer->why, "run `ckptsafe verify --repair` first");
        return result;
    }
    if ((result = upload_packs(&push)) != 0)
        return result;
    TRY(upload_manifest(&push));
    TRY(remove_superseded(&push));
    tree_remove_at(transfer->history->store.root, SCRATCH);
    transfer->newest = push.sent->newest;
    return 0;
}

int push_history(struct transfer *transfer)
{
    TRY(transfer_begin(transfer, SCRATCH));
    for (int tries = 0; tries < ATTEMPTS; tries++) {
        int result = attempt_push(transfer);
        if (result != START_OVER)
            return result;
        buf_free(transfer->why);
    }
    problem_say(transfer->why, "packs are pruned faster than they can be uploaded");
    return problem_hint(transfer->why, "keep more versions, or push when training pauses");
}
