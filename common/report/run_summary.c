#include "report/run_summary.h"

#include "fold/history_access.h"
#include "ledger/refs.h"
#include "report/shim_obstacle.h"
#include "report/space/disk_usage.h"
#include "report/version_description.h"
#include "rollback/recovery.h"
#include "store/keeper_notices.h"
#include "store/keeper_socket.h"
#include "store/log/run_record.h"
#include "store/settings.h"
#include "sys/clock.h"

#define KEEPER_GRACE (2 * SECOND)

/* A keeper with little left to do is gone before the caller removes or unmounts the directory. */
static void let_keeper_finish(const struct store *store, int64_t ended)
{
    while (keeper_running(store) && clock_steady() - ended < KEEPER_GRACE)
        clock_sleep(10 * MILLISECOND);
}

static int sum_up_directory(const struct ended_run *run, const char *dir, int64_t ended,
                            struct buf *why)
{
    AUTO_HISTORY struct history *history = NULL;
    TRY(history_access_open(dir, false, &history, why));
    int result =
        recovery_run(history, &(struct recovery){.patient = true, .failed_root = run->failed_root});
    if (result < 0)
        return problem_with(why, result, "'%s' may hold files of different saves: cannot recover",
                            dir);
    let_keeper_finish(&history->store, ended);
    keeper_notices_pass_on_unshown(&history->store, run->started);
    history_refresh(history);
    size_t saved = 0;
    VEC_EACH (version, &history->versions)
        saved += ref_may_mean(*version) && (*version)->kind == VERSION_SAVE &&
                 (*version)->time >= run->started;
    if (!saved || settings()->log == NOTICE_LOSS || !run_record_is_rank_zero())
        return 0;
    struct disk_usage usage;
    AUTO_BUF struct buf rate = {0};
    if (disk_usage_measure(history, &usage) == 0) {
        struct growth growth = growth_estimate(history, &usage);
        growth_put(&rate, &growth);
    }
    notice(NOTICE_WARNING, "%zu checkpoint%s kept in '%s'; the latest is %s%s%s", saved,
           saved == 1 ? "" : "s", dir, version_label(ref_latest(history, 0)).text,
           rate.length ? "; it grows by " : "", buf_text(&rate));
    return 0;
}

void run_summary_give(const struct ended_run *run, void (*complain)(const struct buf *why))
{
    AUTO_BUF struct buf text = {0};
    AUTO_STRINGS strings dirs = {0};
    file_load_at(AT_FDCWD, run->report, 64 * MIB, &text);
    unlink(run->report);
    for (const char *dir = buf_text(&text); dir < buf_text(&text) + text.length;
         dir += strlen(dir) + 1)
        if (*dir == '/' && !strings_have(&dirs, dir))
            strings_add(&dirs, dir);
    int64_t ended = clock_steady();
    VEC_EACH (dir, &dirs) {
        AUTO_BUF struct buf why = {0};
        if (store_exists(*dir) && sum_up_directory(run, *dir, ended, &why) < 0)
            complain(&why);
    }
    if (dirs.count || !*run->report)
        return;
    const char *obstacle = shim_obstacle(run->command, &(bool){0});
    if (obstacle)
        notice(NOTICE_WARNING, "nothing was protected: the shim cannot reach '%s': %s",
               run->command, obstacle);
    else if (settings()->log > NOTICE_LOSS &&
             run_record_is_rank_zero()) /* often rank 0 alone saves */
        notice(NOTICE_WARNING,
               "nothing was protected on this host: no checkpoint was saved here. If one was, its "
               "name or place is not covered: see --include and --dir");
}
