#include "fold/history_access.h"

#include "fold/evidence/experiment_index.h"
#include "fold/liveness.h"
#include "sys/notice.h"
#include "sys/path.h"

#define TRIES_MAX 5

int history_access_open(const char *dir, bool create, struct history **history, struct buf *why)
{
    int result = history_open(dir, create, history);
    if (result < 0)
        problem_with(why, result, "cannot open the history of '%s'", dir);
    if (result == -EPROTONOSUPPORT)
        problem_hint(why, "upgrade ckptsafe; nothing was changed");
    return result;
}

bool history_access_reopen(struct history **history, int result, int tries)
{
    struct history *fresh;
    if (result != -ESTALE || tries >= TRIES_MAX || (*history)->store.disk.local ||
        history_open((*history)->store.dir_path, false, &fresh) < 0)
        return false;
    history_cleanup(history);
    *history = fresh;
    return true;
}

int history_access_fold(struct history **history, struct fold *fold, struct buf *why)
{
    int result = history_fold(*history, fold);
    for (int tries = 1; history_access_reopen(history, result, tries); tries++)
        result = history_fold(*history, fold);
    if (result != 0) {
        /* On a full disk, say, what the ledger has can still be read. */
        AUTO_HISTORY struct history *failed = TAKE(*history, NULL);
        notice(NOTICE_WARNING, "the latest saves may be missing here: cannot record them: %s",
               store_strerror(result));
        TRY(history_access_open(failed->store.dir_path, false, history, why));
    }
    return history_access_experiments(*history, why);
}

int history_access_current(const char *dir, enum scan scan, struct history **history,
                           struct buf *why)
{
    AUTO_FOLD struct fold fold = {.scan = scan, .prompt = true};
    TRY(history_access_open(dir, false, history, why));
    return history_access_fold(history, &fold, why);
}

int history_access_experiments(struct history *history, struct buf *why)
{
    int result = experiments_update(history);
    if (result < 0)
        return problem_with(why, result, "cannot read the history of '%s'",
                            history->store.dir_path);
    return 0;
}

int history_access_lock(struct history *history, struct buf *why)
{
    int result = liveness_lock_and_watch(history);
    if (result < 0)
        problem_with(why, result, "cannot change the history of '%s'", history->store.dir_path);
    return result;
}

char *history_access_path(const struct history *history, const char *typed)
{
    const char *scope = history->scope ? history->scope : "", *dir = history->store.dir_path;
    AUTO_FREE char *plain = path_trimmed(typed + (str_starts(typed, "./") ? 2 : 0));
    if (!plain)
        return NULL;
    if (str_equal(plain, ".") || !*plain)
        return strdup(scope);
    AUTO_FREE char *inside = path_join(scope, plain);
    AUTO_FREE char *real = NULL;
    if (inside && !history_track(history, inside) &&
        path_resolve(AT_FDCWD, plain, false, &real) == 0 &&
        (path_below(dir, real) || str_equal(dir, real)))
        return strdup(path_below(dir, real) ? path_below(dir, real) : "");
    return TAKE(inside, NULL);
}
