#include "upkeep/drain/store_spools.h"

#include "spool/other_spools.h"
#include "spool/owners.h"
#include "spool/spool_notices.h"
#include "store/problem.h"
#include "store/settings.h"
#include "sys/notice.h"

int store_spools_find(struct history *history, strings *dirs)
{
    AUTO_LOGS struct logs logs = {0};
    if (settings()->spool)
        TRY(strings_add(dirs, settings()->spool));
    TRY(logs_load_spooling(history, &logs));
    VEC_EACH (log, &logs.all)
        if (log_spool_may_be_here(*log) && !strings_have(dirs, (*log)->spool))
            TRY(strings_add(dirs, (*log)->spool));
    return 0;
}

static int has_entries_of_the_dead(struct spool *spool, const char *dir)
{
    const char *alive = "";
    SPOOL_LOCKED(spool, false);
    VEC_EACH (entry, &spool->queue->entries)
        if (spool_entry_concerns(entry, dir, NULL) && !str_equal(entry->owner, alive) &&
            !owner_is_alive(spool, alive = entry->owner))
            return true;
    return false;
}

int store_spools_problem(const struct spool *spool, const struct backlog *left, int error,
                         struct buf *why)
{
    if (error == -ENODEV)
        problem_say(why, "cannot drain '%s' from the spool in '%s': its filesystem is not mounted",
                    left->failed_path, spool->dir);
    else if (error == left->error)
        problem_with(why, error, "cannot drain '%s' from the spool in '%s'", left->failed_path,
                     spool->dir);
    else
        problem_with(why, error, "cannot drain the spool in '%s'", spool->dir);
    problem_hint(why, "nothing is lost while this host keeps the spool: mend the cause, and run "
                      "`ckptsafe drain`");
    return error;
}

static int await_spool(const char *dir, enum awaited_writers which, struct drain_goal goal,
                       struct buf *why)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    struct backlog left = {0};
    if (spool_open(dir, false, &spool) < 0 || drainer_backlog(&spool, &goal, &left) < 0)
        return 0;
    bool waits =
        which == AWAIT_ALL ||
        (which == AWAIT_UNSEEN && !(settings()->spool && str_equal(settings()->spool, dir))) ||
        (which == AWAIT_ENDED && has_entries_of_the_dead(&spool, goal.dir) > 0);
    int result = waits ? drainer_await(&spool, goal, &left) : 0;
    if (!waits && left.entries && !settings()->no_keeper)
        drainer_start(&spool);
    spool_notices_pass_on(&spool);
    return result < 0 ? store_spools_problem(&spool, &left, result, why) : 0;
}

int store_spools_await(struct history *history, enum awaited_writers which, struct drain_goal goal,
                       struct buf *why)
{
    AUTO_STRINGS strings dirs = {0};
    if (which != AWAIT_LATER) /* the fold reports a store that cannot be read */
        store_spools_find(history, &dirs);
    goal.dir = history->store.dir_path;
    VEC_EACH (dir, &dirs)
        TRY(await_spool(*dir, which, goal, why));
    return 0;
}

int store_spools_await_undrained(struct history *history, const struct undrained *undrained,
                                 struct drain_goal goal, struct buf *why)
{
    if (undrained->ended_by)
        notice(NOTICE_WARNING, "'%s': waiting for host '%s' to drain its spool",
               history->store.dir_path, undrained->host);
    /* This host's first, which starts its drainer: theirs may be waiting for ours. */
    if (undrained->here)
        TRY(store_spools_await(history, settings()->spool ? AWAIT_ENDED : AWAIT_ALL, goal, why));
    if (undrained->ended_by)
        other_spools_await(&history->store,
                           (struct spooled_elsewhere){.before = undrained->ended_by});
    return 0;
}
