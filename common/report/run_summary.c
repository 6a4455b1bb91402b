#include "report/run_summary.h"

#include "fold/evidence/experiment_index.h"
#include "fold/history_access.h"
#include "ledger/refs.h"
#include "report/space/disk_usage.h"
#include "report/version_description.h"
#include "rollback/recovery.h"
#include "store/keeper_notices.h"
#include "store/keeper_socket.h"
#include "store/log/launcher.h"
#include "store/log/run_record.h"
#include "store/settings.h"
#include "store/shim_obstacle.h"
#include "sys/clock.h"
#include "upkeep/bad_checkpoints.h"

#define KEEPER_GRACE (2 * SECOND)

/* A keeper with little left to do is gone before the caller removes or unmounts the directory. */
static void let_keeper_finish(const struct store *store, int64_t ended)
{
    while (keeper_running(store) && clock_steady() - ended < KEEPER_GRACE)
        clock_sleep(10 * MILLISECOND);
}

static void tell_what_is_kept(const struct ended_run *run, struct history *history)
{
    size_t saved = 0;
    VEC_EACH (version, &history->versions)
        saved += ref_may_mean(*version) && (*version)->kind == VERSION_SAVE &&
                 (*version)->time >= run->started;
    if (!saved)
        return;
    struct disk_usage usage;
    AUTO_BUF struct buf rate = {0};
    if (disk_usage_measure(history, &usage) == 0) {
        struct growth growth = growth_estimate(history, &usage);
        growth_put(&rate, &growth);
    }
    notice(NOTICE_WARNING, "%zu checkpoint%s kept in '%s'; the latest is %s%s%s", saved,
           saved == 1 ? "" : "s", history->store.dir_path,
           version_label(ref_latest(history, 0)).text, rate.length ? "; it grows by " : "",
           buf_text(&rate));
}

/* A version names one of its writers, and that may be a rank that another `run` has started. */
static bool is_of_run(const struct ended_run *run, const struct version *version)
{
    return (version->origin && run_trail_has_writer(run->trail, version->origin->writer)) ||
           (version->ranked && version->time >= run->started && run_record_is_rank_zero() &&
            (launcher_has_other_ranks() || run->trail->spans_nodes));
}

static bool has_saved_live_one(const struct ended_run *run, const struct history *history)
{
    VEC_EACH (version, &history->versions)
        if (*version && !(*version)->followed && is_of_run(run, *version))
            return true;
    return false;
}

/* Of many ranks, few are to read the checkpoint once more. */
static int tell_what_is_bad(const struct ended_run *run, struct history *history, uint32_t bad_read)
{
    const struct version *read = history_version(history, bad_read);
    TRY(experiments_update(history));
    if (!run_record_is_rank_zero() && !has_saved_live_one(run, history))
        return 0;
    TRY(bad_checkpoints_judge_in_view(history));
    VEC_EACH (version, &history->versions) {
        const struct version *live = bad_checkpoints_live_at(history, *version);
        AUTO_BUF struct buf text = {0};
        if (!version_is_suspect(live) ||
            !(is_of_run(run, live) || (read && read->experiment == live->experiment)))
            continue;
        bad_checkpoint_put(&text, history, live);
        notice(NOTICE_WARNING, "the live checkpoint in '%s', %s, %s", history->store.dir_path,
               version_label(live).text, buf_text(&text));
    }
    return 0;
}

static int sum_up_saves(const struct ended_run *run, struct history **history, int64_t ended,
                        struct buf *why)
{
    AUTO_FOLD struct fold fold = {.patient = true, .prompt = true};
    int result = recovery_run(*history,
                              &(struct recovery){.patient = true, .failed_root = run->failed_root});
    if (result < 0)
        return problem_with(why, result, "'%s' may hold files of different saves: cannot recover",
                            (*history)->store.dir_path);
    let_keeper_finish(&(*history)->store, ended);
    keeper_notices_pass_on_unshown(&(*history)->store, run->started);
    history_refresh(*history);
    if (!run_record_is_rank_zero())
        return 0;
    TRY(history_access_fold(history, &fold, why));
    if (settings()->log > NOTICE_LOSS)
        tell_what_is_kept(run, *history);
    return 0;
}

static int sum_up_directory(const struct ended_run *run, const struct trail_directory *directory,
                            int64_t ended, struct buf *why)
{
    AUTO_HISTORY struct history *history = NULL;
    TRY(history_access_open(directory->path, false, &history, why));
    if (directory->saved)
        TRY(sum_up_saves(run, &history, ended, why));
    int result = tell_what_is_bad(run, history, directory->bad_read);
    return result < 0 ? problem_with(why, result, "cannot check the live checkpoint in '%s'",
                                     directory->path)
                      : 0;
}

void run_summary_give(const struct ended_run *run, void (*complain)(const struct buf *why))
{
    int64_t ended = clock_steady();
    VEC_EACH (directory, &run->trail->directories) {
        AUTO_BUF struct buf why = {0};
        if (store_exists(directory->path) && sum_up_directory(run, directory, ended, &why) < 0)
            complain(&why);
    }
    if (run->trail->directories.count || !run->trail->path)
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
