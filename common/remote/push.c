/* The order is what makes a cut harmless: new packs, then a manifest that names them, then the
 * removal of older manifests, and last that of the packs which only those named. */
#include "ledger/segment_chain.h"
#include "ledger/tree.h"
#include "objects/pack_transfer.h"
#include "remote/transfer.h"
#include "sys/path.h"
#include "upkeep/upkeep.h"

#define SCRATCH "outgoing"
/* The keeper may replace packs while they are uploaded. The push then starts over. */
#define ATTEMPTS 5
#define EXIT_AGAIN (-1)

/* The history at one moment. */
struct moment {
    uint64_t segments;
    uint32_t newest;
    hashes contents;
};

struct push {
    struct session *session;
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
    struct object_place place;
    VEC_EACH (hash, contents)
        if (objects_locate(objects, *hash, &place) < 0 ||
            (!place.packed && place.loose && objects_verify(objects, *hash, NULL) != -EBADMSG))
            return false;
    return true;
}

/* Versions that are sealed meanwhile are left for the next push. */
static int pack_everything(struct push *push)
{
    struct history *history = push->session->history;
    AUTO_METER struct meter meter;
    struct upkeep upkeep = {.pace = meter_start(&meter, "packing", 0)};
    TRY(history_refresh(history));
    TRY(note_moment(history, &push->before));
    int result = history_pack(history, &upkeep);
    VEC_FREE(&upkeep.pruned);
    TRY(result);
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
    struct session *session = push->session;
    struct remote_pack *known = manifest_pack(&session->manifest, name);
    if (known && session_has_pack(session, known))
        return name_pack(push, known);
    struct stat status;
    struct remote_path path = remote_pack_path(name);
    TRY(sys_result(fstatat(session->history->store.root, path.text, &status, AT_SYMLINK_NOFOLLOW)));
    struct remote_pack pack = {.size = status.st_size, .public = (status.st_mode & 0044) == 0044};
    snprintf(pack.name, sizeof pack.name, "%s", name);
    int result = packs_describe(session->history->objects, name, &pack.homes, pace);
    if (result == 0)
        result = name_pack(push, &pack);
    VEC_FREE(&pack.homes);
    TRY(result);
    push->private |= !pack.public;
    session->packs++;
    session->bytes += pack.size;
    return strings_add(&push->uploads, path.text);
}

/* After a partial pull, or damage, the remote has what this store lacks, and must keep it. */
static int keep_remote_packs(struct push *push)
{
    struct session *session = push->session;
    AUTO_VEC VEC(struct remote_pack *) absent = {0};
    AUTO_VEC hashes lacking = {0};
    VEC_EACH (pack, &session->manifest.packs)
        if (pack->homes.count && session_has_pack(session, pack))
            TRY(VEC_PUSH(&absent, pack));
    for (size_t i = 0; absent.count && !lacking.count && i < push->sent->contents.count; i++)
        TRY(packs_lacking(session->history->objects, push->sent->contents.items[i], &lacking));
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
    struct history *history = push->session->history;
    AUTO_STRINGS strings names = {0};
    {
        AUTO_LEASE struct lease lease = {0};
        TRY(lease_take(&history->store, LEASE_PACKING, true, &lease));
        TRY(packs_names(history->objects, &names));
    }
    AUTO_METER struct meter meter;
    const struct pace *pace = meter_start(&meter, "checking", 0);
    VEC_EACH (name, &names)
        TRY(add_local_pack(push, *name, pace));
    TRY(keep_remote_packs(push));
    return ledger_read(history->store.root, 1, add_segment, push);
}

static bool has_foreign_manifest(const struct session *session)
{
    struct manifest_name name;
    VEC_EACH (file, &session->files)
        if (manifest_is_whole(file, &name) && !session_descends(session, &name))
            return true;
    return false;
}

static int refuse_foreign(const struct session *session)
{
    fail("'%s' is ahead of this history or has diverged from it; nothing there was changed",
         session->remote);
    return hint("`ckptsafe pull` takes it in if it is only ahead; otherwise push to a new remote");
}

static int upload_packs(struct push *push)
{
    struct session *session = push->session;
    const struct store *store = &session->history->store;
    int status = rclone_copy(store->path, session->remote, &push->uploads, push->private);
    VEC_EACH (path, &push->uploads)
        if (!file_exists_at(store->root, *path))
            return EXIT_AGAIN;
    REQUIRE(status);
    REQUIRE(push->uploads.count ? rclone_list(session->remote, &session->files) : EXIT_FINE);
    VEC_EACH (pack, &push->next.packs)
        if (!session_has_pack(session, pack))
            return fail("pack %s has not arrived whole at '%s'", pack->name, session->remote);
    return EXIT_FINE;
}

static int write_manifest(const struct push *push, const struct buf *text, const char *path)
{
    TRY(tree_remove_at(push->session->scratch, "history"));
    AUTO_CLOSE int folder = path_open_folder(push->session->scratch, path, true);
    TRY(folder);
    return store_put_file(&push->session->history->store, folder, path_base(path), text);
}

static int upload_manifest(struct push *push)
{
    struct session *session = push->session;
    AUTO_BUF struct buf text = {0};
    int result = manifest_encode(&push->next, &text);
    struct remote_path path = manifest_path(&push->next.name);
    if (result == 0 && hash_equal(push->next.name.hash, session->manifest.name.hash))
        return EXIT_FINE;
    if (result < 0 || (result = write_manifest(push, &text, path.text)) < 0)
        return fail_with(result, "cannot write in '%s'", session->scratch_path);
    const strings paths = {(char *[]){path.text}, 1, 1};
    REQUIRE(rclone_copy(session->scratch_path, session->remote, &paths, push->private));
    REQUIRE(rclone_list(session->remote, &session->files));
    const struct remote_file *arrived = remote_files_find(&session->files, path.text);
    if (!arrived || arrived->size != text.length)
        return fail("the manifest has not arrived whole at '%s'", session->remote);
    if (!has_foreign_manifest(session))
        return EXIT_FINE;
    REQUIRE(rclone_delete(session->remote, &paths)); /* another machine was quicker */
    return refuse_foreign(session);
}

static int remove_superseded(struct push *push)
{
    struct session *session = push->session;
    AUTO_STRINGS strings manifests = {0};
    AUTO_STRINGS strings packs = {0};
    struct manifest_name name;
    int result = 0;
    for (size_t i = 0; result == 0 && i < session->files.count; i++) {
        const char *path = session->files.items[i].path, *pack = path_below("packs", path);
        if (manifest_name_parse(path, &name) && !hash_equal(name.hash, push->next.name.hash))
            result = strings_add(&manifests, path);
        else if (pack && packs_name_is_valid(pack) && !manifest_pack(&push->next, pack))
            result = strings_add(&packs, path);
    }
    if (result < 0)
        return fail_with(result, "cannot tidy '%s'", session->remote);
    REQUIRE(rclone_delete(session->remote, &manifests));
    return rclone_delete(session->remote, &packs);
}

static int attempt(struct session *session, const struct invocation *call)
{
    CLEANUP(push_free) struct push push = {.session = session};
    struct stat store;
    session->packs = session->bytes = 0;
    push.private = fstat(session->history->store.root, &store) < 0 || !(store.st_mode & S_IROTH);
    int result = pack_everything(&push);
    if (result == -EAGAIN) {
        fail("some versions could not be packed, and only packs are pushed");
        return hint("`ckptsafe pack` says why");
    }
    if (result < 0)
        return fail_with(result, "cannot pack");
    if (!push.sent->newest)
        return fail("there is no version to push yet");

    REQUIRE(rclone_list(session->remote, &session->files));
    if (remote_files_find(&session->files, "format")) { /* its packs would be removed as strays */
        fail("'%s' is a store, not a remote", session->remote);
        return hint("push to a folder of its own, and pull from there");
    }
    if (has_foreign_manifest(session))
        return refuse_foreign(session);
    REQUIRE(session_fetch_manifest(session));
    if ((result = plan_upload(&push)) == -ENOENT)
        return EXIT_AGAIN;
    if (result < 0) {
        fail_with(result, "cannot push this store");
        return result == -EBADMSG ? hint("run `ckptsafe verify --repair` first") : EXIT_FAILED;
    }
    REQUIRE(upload_packs(&push));
    REQUIRE(upload_manifest(&push));
    REQUIRE(remove_superseded(&push));
    tree_remove_at(session->history->store.root, SCRATCH);
    return session_report(session, call, "pushed", push.sent->newest);
}

static int run(const struct invocation *call)
{
    AUTO_SESSION struct session session = SESSION_FOR(call->arguments[0]);
    if (!*session.remote)
        return fail_usage(call, "REMOTE is empty");
    REQUIRE(open_history(call->dir, SCAN_FOR_NEW_WRITERS, &session.history));
    REQUIRE(session_begin(&session, SCRATCH));
    for (int tries = 0; tries < ATTEMPTS; tries++) {
        int status = attempt(&session, call);
        if (status != EXIT_AGAIN)
            return status;
    }
    fail("packs are pruned faster than they can be uploaded");
    return hint("keep more versions, or push when training pauses");
}

const struct command COMMAND_PUSH = {
    .name = "push",
    .arguments = "REMOTE",
    .summary = "copy history to an rclone remote",
    .details =
        "REMOTE is what rclone takes: a folder, or name:path. Packs first, then sends what the\n"
        "remote lacks and removes there what was pruned here. A push that is cut leaves the\n"
        "remote usable, and the next goes on from there. It refuses a remote that has\n"
        "versions which this history lacks.",
    .least = 1,
    .most = 1,
    .reports = true,
    .run = run,
};
