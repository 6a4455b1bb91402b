#include "upkeep/space/forgetting.h"

#include "fold/liveness.h"
#include "store/problem.h"
#include "store/space/discard.h"
#include "store/space/history_index.h"
#include "sys/disk.h"
#include "sys/path.h"

int forgetting_check(struct history *history, struct buf *why)
{
    const char *dir = history->store.dir_path;
    if (liveness_seems_running(history)) {
        problem_say(why, "a job is saving to '%s'", dir);
        return problem_hint(why, "stop it first; nothing was changed");
    }
    if (!history_awaits_recovery(history))
        return 0;
    problem_say(why, "the live files of '%s' are incomplete, and only its history can mend them",
                dir);
    return problem_hint(why, "run `ckptsafe recover` first; nothing was changed");
}

int forgetting_do(struct history *history, struct buf *why)
{
    const struct store *store = &history->store;
    AUTO_FREE char *above = path_folder(store->path);
    AUTO_CLOSE int parent =
        above ? file_open_at(AT_FDCWD, above, O_RDONLY | O_DIRECTORY, 0) : -ENOMEM;
    {
        AUTO_LEASE struct lease packing = {0};
        /* Without room for a lease there is none for a rollback or for packing either. */
        int result = lease_take(store, LEASE_PACKING, true, &packing);
        if (result == 0)
            result = history_lock(history, true);
        if (result < 0 && !error_is_no_room(result))
            return problem_with(why, result, "cannot forget the history of '%s'", store->dir_path);
        TRY(forgetting_check(history, why));
        result = parent < 0 ? parent : discard_tree(parent, path_base(store->path));
        history_unlock(history);
        if (result < 0 && store_in_place(store))
            return problem_with(why, result, "cannot delete '%s'", store->path);
    }
    discard_finish(parent); /* on NFS, the leases' open files have held up the last of it */
    history_index_remove(store->dir_path);
    return 0;
}

void forgetting_finish(const char *dir)
{
    AUTO_FREE char *real = realpath(dir, NULL), *store = real ? store_path_for(real) : NULL;
    AUTO_FREE char *above = store ? path_folder(store) : NULL;
    AUTO_CLOSE int parent = above ? dir_open_at(AT_FDCWD, above) : -1;
    discard_finish(parent);
}
