#include "rollback/fork/fork_contents.h"

#include "ledger/dropped_state.h"
#include "ledger/tree.h"
#include "objects/collection/collection.h"
#include "objects/pack_transfer.h"
#include "objects/progress_meter.h"
#include "objects/whole_content.h"
#include "rollback/fork/fork_ledger.h"
#include "sys/notice.h"

struct bringing {
    struct objects *from;
    struct history *fork;
    struct pack_copying packs;
    const char **failed_path;
};

/* Each round's packs name the homes and bases that the next must bring. It leaves in `wanted` what
 * no pack can complete: a content that was healed, or has just been moved. */
static int bring_packs(struct bringing *bringing, hashes *wanted)
{
    struct objects *to = bringing->fork->objects;
    for (uint64_t before = UINT64_MAX; before != bringing->packs.count;) {
        before = bringing->packs.count;
        size_t left = 0;
        TRY(objects_refresh(to));
        VEC_EACH (hash, wanted) {
            AUTO_VEC hashes homes = {0};
            TRY(pack_transfer_lacking(to, *hash, &homes));
            hashes_sort_unique(&homes);
            VEC_EACH (home, &homes)
                TRY(pack_transfer_copy(bringing->from, to, *home, &bringing->packs));
            wanted->items[left] = *hash;
            left += homes.count > 0;
        }
        wanted->count = left;
    }
    return 0;
}

static int bring_loose(struct bringing *bringing, struct hash hash)
{
    struct access access;
    struct stat status;
    struct store_name name = store_loose_name(hash, "fork");
    AUTO_CLOSE int loose = store_folder(&bringing->fork->store, FOLDER_LOOSE);
    TRY(loose);
    AUTO_CLOSE int fd = file_open_at(loose, name.text, O_RDWR | O_CREAT | O_EXCL, 0600);
    TRY(fd);
    int result = objects_extract(bringing->from, hash, fd, bringing->packs.pace);
    if (result == 0)
        result = objects_access(bringing->from, hash, &access);
    if (result != 0) {
        unlinkat(loose, name.text, 0);
        return result;
    }
    access.mode |= 0600;
    access_apply(fd, &access);
    TRY(sys_result(fstat(fd, &status)));
    bringing->packs.copied += status.st_size;
    return file_close_written(&fd);
}

static int leave_out_versions(struct bringing *bringing, struct hash hash, int error)
{
    struct history *fork = bringing->fork;
    error = error == -ENOENT ? -EBADMSG : error;
    VEC_EACH (track, &fork->tracks)
        VEC_EACH (each, &(*track)->entries) {
            const struct entry *entry = *each;
            if (!entry_stored_content(entry) || !hash_equal(*entry_stored_content(entry), hash))
                continue;
            if (!entry->next) {
                *bringing->failed_path = (*track)->path;
                return error;
            }
            notice(NOTICE_WARNING, "the fork lacks the versions with '%s' of v%u: %s",
                   (*track)->path, entry->version, store_strerror(error));
            TRY(fork_ledger_stage_pruned(fork, entry->version, entry->next->version));
        }
    return 0;
}

/* Where there is a loose copy, the packs may have holes in its place. */
static int bring_all(struct bringing *bringing, const hashes *contents, hashes *packed)
{
    AUTO_VEC hashes lacking = {0};
    TRY(objects_refresh(bringing->from));
    VEC_EACH (hash, contents) {
        struct content_place place;
        TRY(objects_locate(bringing->from, *hash, &place));
        if (place.loose)
            continue;
        TRY(VEC_PUSH(packed, *hash));
        TRY(VEC_PUSH(&lacking, *hash));
    }
    TRY(bring_packs(bringing, &lacking));
    VEC_EACH (hash, contents) {
        bool done = hashes_have(packed, *hash) && !hashes_have(&lacking, *hash);
        int result = done ? 0 : bring_loose(bringing, *hash);
        if (result == -ENOENT || result == -EBADMSG || result == -EACCES)
            result = leave_out_versions(bringing, *hash, result);
        TRY(result);
    }
    size_t whole = 0;
    VEC_EACH (hash, packed)
        if (!hashes_have(&lacking, *hash))
            packed->items[whole++] = *hash;
    packed->count = whole;
    return 0;
}

int fork_contents_bring(struct fork_request *request, bool held, struct history *fork,
                        const char **failed_path)
{
    AUTO_VEC hashes contents = {0};
    AUTO_VEC hashes packed = {0};
    AUTO_METER struct meter meter;
    struct bringing bringing = {request->history->objects,
                                fork,
                                {.link = held && !request->copy, meter_start(&meter, "forking", 0)},
                                failed_path};
    TRY(tree_kept_contents(fork, &contents));
    TRY(bring_all(&bringing, &contents, &packed));
    request->shared = bringing.packs.shared;
    request->copied = bringing.packs.copied;
    /* Small contents share their packs with later ones, and with those of other experiments. */
    return objects_collect(fork->objects, &packed, bringing.packs.pace);
}
