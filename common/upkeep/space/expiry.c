#include "upkeep/space/expiry.h"

#include "rollback/leftovers.h"
#include "store/names.h"
#include "store/space/discard.h"
#include "store/space/history_index.h"
#include "store/space/removed_dirs.h"
#include "store/space/store_size.h"
#include "sys/clock.h"
#include "sys/path.h"
#include "sys/room.h"
#include "upkeep/space/donors.h"
#include "upkeep/space/thinning.h"

#define FAILED_SAVES_KEPT 8
#define FILE_SWEPT ".swept"
#define SWEEP_EVERY (24 * 3600 * SECOND)

static const char *const SCRATCH_FOLDERS[] = {"incoming", "outgoing"};

struct extra {
    const char *name;
    struct stamp stamp;
};

struct extras {
    int folder;
    strings names;
    VEC(struct extra) oldest_first;
};

static void extras_free(struct extras *extras)
{
    cleanup_close(&extras->folder);
    strings_free(&extras->names);
    VEC_FREE(&extras->oldest_first);
}
#define AUTO_EXTRAS CLEANUP(extras_free)

static int by_age(const void *left, const void *right)
{
    const struct extra *a = left, *b = right;
    return ORDER(a->stamp.mtime, b->stamp.mtime);
}

static bool is_awaited(const struct history *history, const char *name)
{
    VEC_EACH (rescue, &history->rescues)
        if (str_equal(rescue->aside, name))
            return true;
    return false;
}

static struct extras list_extras(const struct history *history, int folder)
{
    struct extras extras = {.folder = folder};
    if (folder < 0)
        return extras;
    discard_finish(folder);
    dir_list_at(folder, ".", &extras.names);
    VEC_EACH (name, &extras.names) {
        struct stamp stamp;
        if (!is_awaited(history, *name) && stamp_at(folder, *name, &stamp) == 0)
            VEC_PUSH(&extras.oldest_first, (struct extra){*name, stamp});
    }
    VEC_SORT(&extras.oldest_first, by_age);
    return extras;
}

static struct extras list_failed_saves(const struct history *history)
{
    return list_extras(history, dir_open_at(history->store.root, FOLDER_ASIDE));
}

static struct extras list_leftovers(const struct history *history)
{
    return list_extras(history,
                       history->intent.open ? -EBUSY : leftovers_open(&history->store, false));
}

static bool drop_extra(const struct extras *extras, const struct extra *extra)
{
    return (S_ISDIR(extra->stamp.mode) ? discard_tree(extras->folder, extra->name)
                                       : unlinkat(extras->folder, extra->name, 0)) == 0;
}

static bool has_extras(const struct store *store)
{
    AUTO_STRINGS strings names = {0};
    store_list(store, FOLDER_ASIDE, &names);
    store_list(store, FOLDER_LEFTOVERS, &names);
    return names.count;
}

static void expire_extras(const struct history *history)
{
    AUTO_EXTRAS struct extras failed = list_failed_saves(history);
    AUTO_EXTRAS struct extras leftovers = list_leftovers(history);
    VEC_EACH (extra, &failed.oldest_first)
        if (VEC_LAST(&failed.oldest_first) - extra >= FAILED_SAVES_KEPT ||
            discard_is_due(extra->stamp.mtime))
            drop_extra(&failed, extra);
    VEC_EACH (extra, &leftovers.oldest_first)
        if (discard_is_due(extra->stamp.mtime))
            drop_extra(&leftovers, extra);
}

int expiry_run(struct turn *turn)
{
    struct history *history = turn->history;
    const struct store *store = &history->store;
    AUTO_FREE char *parent = path_folder(store->dir_path);
    removed_dir_expire(store->dir_path);
    if (parent)
        removed_dir_expire(parent);
    for (size_t i = 0; i < COUNT_OF(SCRATCH_FOLDERS); i++) {
        struct stamp stamp;
        if (stamp_at(store->root, SCRATCH_FOLDERS[i], &stamp) == 0 && stamp.mode &&
            discard_is_due(stamp.mtime))
            tree_remove_at(store->root, SCRATCH_FOLDERS[i]);
    }
    if (!has_extras(store))
        return 0;
    /* A fold offers failed saves to recovery, and a rollback brings leftovers back. */
    TRY(history_lock(history, true));
    expire_extras(history);
    history_unlock(history);
    return 0;
}

static bool sweep_is_due(const char *dir)
{
    struct stamp stamp;
    AUTO_CLOSE int index = history_index_open(dir);
    if (index < 0 || stamp_at(index, FILE_SWEPT, &stamp) < 0 ||
        (stamp.mode && clock_age(stamp.mtime) < SWEEP_EVERY))
        return false;
    return history_index_touch(index, FILE_SWEPT) == 0;
}

static void sweep_store(const char *dir, uid_t user)
{
    AUTO_STORE struct store store = STORE_CLOSED;
    AUTO_HISTORY struct history *history = NULL;
    AUTO_TURN struct turn turn = {0};
    struct stat status;
    if (store_open(dir, false, &store) == 0 && fstat(store.root, &status) == 0 &&
        status.st_uid == user && has_extras(&store) && history_open(dir, false, &history) == 0 &&
        turn_begin(&turn, history, 0, NULL) == 0)
        expiry_run(&turn);
}

void expiry_sweep(const char *dir)
{
    AUTO_DONORS struct donors found = {0};
    AUTO_CLOSE int folder = sweep_is_due(dir) ? dir_open_at(AT_FDCWD, dir) : -1;
    if (folder < 0 || donors_find(dir, &found) < 0)
        return;
    uid_t user = room_owner(folder);
    VEC_EACH (run, &found.removed)
        if (run->owner == user && discard_is_due(run->since))
            removed_run_delete(run->path);
    VEC_EACH (other, &found.dirs)
        sweep_store(*other, user);
}

static size_t drop_until(const struct extras *extras, uid_t owner, uint64_t *bytes)
{
    size_t count = 0;
    VEC_EACH (extra, &extras->oldest_first) {
        struct store_size size = {0};
        if (!*bytes || (owner != ANY_OWNER && extra->stamp.uid != owner))
            continue;
        store_size_measure(extras->folder, extra->name, &size);
        if (drop_extra(extras, extra)) {
            *bytes -= MIN(*bytes, size.stored);
            count += extra->stamp.size || S_ISDIR(extra->stamp.mode); /* not a piece's marker */
        }
    }
    return count;
}

int expiry_drop_early(struct turn *turn, uint64_t bytes, uid_t owner, struct dropped_extras *count)
{
    struct history *history = turn->history;
    if (!has_extras(&history->store))
        return 0;
    TRY(history_lock(history, true));
    AUTO_EXTRAS struct extras failed = list_failed_saves(history);
    AUTO_EXTRAS struct extras leftovers = list_leftovers(history);
    count->failed_saves += drop_until(&failed, owner, &bytes);
    count->leftovers += drop_until(&leftovers, owner, &bytes);
    history_unlock(history);
    return 0;
}
