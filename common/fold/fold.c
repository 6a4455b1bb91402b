#include "fold/fold.h"

#include "fold/adoption.h"
#include "fold/dead_writers.h"
#include "fold/joint_saves.h"
#include "fold/liveness.h"
#include "fold/set_order.h"
#include "store/read_holds.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "sys/notice.h"

#define WATCH_EVERY (100 * MILLISECOND)
#define PROMPT_WAIT_MAX (1 * SECOND)

void fold_free(struct fold *fold)
{
    VEC_EACH (writer, &fold->alive) {
        free(writer->host);
        free(writer->run);
    }
    VEC_FREE(&fold->alive);
}

static const struct log *undecided_writer(const struct history *history, const struct logs *logs,
                                          const struct fold *fold)
{
    VEC_EACH (log, &logs->all) {
        bool matters = fold->scan == SCAN_ALL || history_awaits_recovery(history);
        VEC_EACH (version, &history->resting)
            matters |= (*version)->wanting;
        VEC_EACH (logged, &(*log)->events)
            matters |= !event_is_inert(&logged->event);
        if (fold->decide && matters && (*log)->fate == FATE_UNSURE && log_is_active(*log))
            return *log;
    }
    return NULL;
}

static int load_and_judge(struct history *history, struct logs *logs, const struct fold *fold)
{
    bool told = false;
    for (int64_t start = clock_steady();; clock_sleep(WATCH_EVERY)) {
        TRY(logs_load(history, logs));
        TRY(liveness_judge_other_hosts(history, logs));
        const struct log *log = undecided_writer(history, logs, fold);
        if (!log)
            return 0;
        if (clock_steady() - start > 4 * SECOND && !TAKE(told, true))
            notice(NOTICE_WARNING,
                   "waiting up to %lld s to learn whether the writer on '%s' is alive",
                   (long long)(settings()->timeout / SECOND),
                   log->origin.host ? log->origin.host : "another host");
    }
}

static bool wants_scan(const struct history *history, const struct logs *logs,
                       const struct fold *fold)
{
    /* Half-way through a rollback, the live files are no state to record. */
    if (history->intent.open)
        return false;
    bool wanted = fold->scan != SCAN_FOR_NEW_WRITERS;
    VEC_EACH (log, &logs->all)
        wanted |= (*log)->is_new;
    return wanted;
}

/* Returns how many of its events are in no version. */
static size_t hold_on_to_logs(const struct job *job)
{
    size_t open = 0;
    const struct run *run = job->run;
    for (const struct act *act = job_first_act(job); act < job->acts.items + job->acts.count;
         act++) {
        open += logged_of(act) && !logged_of(act)->taken;
        if (act->writer < run->logs.count)
            run->logs.items[act->writer]->awaited = true;
    }
    VEC_EACH (log, &run->logs) {
        const struct run_writer *writer = &run->writers.items[(*log)->index];
        /* Its log is what shows a restart's rank not to be the one that the set is waiting for. */
        bool may_restart = writer->attempt && job->set.wanting;
        (*log)->awaited |= writer->ranked && (writer->state >= WRITER_STOPPED || may_restart) &&
                           writer->job == run->writers.items[job_first_act(job)->writer].job;
    }
    return open;
}

static int report_open_work(const struct runs *runs, struct fold *fold)
{
    fold_free(fold);
    fold->open_events = 0;
    VEC_EACH (job, &runs->jobs)
        fold->open_events += job_has_acts(*job) ? hold_on_to_logs(*job) : 0;
    VEC_EACH (run, &runs->all) {
        bool active = false;
        VEC_EACH (each, &(*run)->logs) {
            const struct log *log = *each;
            active |= log->awaited;
            if ((*run)->writers.items[log->index].state != WRITER_ALIVE)
                continue;
            active = true;
            TRY(VEC_PUSH(
                &fold->alive,
                (struct live_writer){log->process, !log->root.pid,
                                     .only_drains = log->spooled && (log->ended || log->exited)}));
            VEC_LAST(&fold->alive)->host =
                strdup(log->origin.host ? log->origin.host : "an unknown host");
            if (!(VEC_LAST(&fold->alive)->run = strdup(log->run)) || !VEC_LAST(&fold->alive)->host)
                return -ENOMEM;
        }
        for (size_t i = 0; !active && i < (*run)->inert.count; i++)
            logged_take((*run)->inert.items[i]);
    }
    return 0;
}

/* `names` were listed before the logs were read. */
static void release_held(struct history *history, const strings *names, const struct logs *logs)
{
    AUTO_CLOSE int held = names->count ? dir_open_at(history->store.root, FOLDER_HELD) : -1;
    AUTO_MAP struct map spare = {0};
    AUTO_ARENA struct arena tags = {0};
    EACH_LOGGED (logged, logs)
        if (names->count && logged->event.state == EVENT_DONE &&
            !(logged->event.flags & EVENT_HELD)) {
            const char *tag =
                arena_text(&tags, event_tag(logged->log->id, logged->event.number).text);
            if (tag)
                map_put(&spare, tag, logged);
        }
    VEC_EACH (name, names)
        if (map_get(&spare, *name) || !(logs_need_tag(logs, *name) || read_hold_lasts(*name)))
            tree_remove_at(held, *name);
}

int fold_locked(struct history *history, struct fold *fold)
{
    AUTO_STRINGS strings held = {0};
    AUTO_LOGS struct logs logs = {0};
    AUTO_DIRECTORY_SCAN struct directory_scan scanned = {0};
    AUTO_VEC logged_list events = {0};
    AUTO_RUNS struct runs runs = {0};
    TRY(store_list(&history->store, FOLDER_HELD, &held));
    TRY(load_and_judge(history, &logs, fold));
    bool has_scanned = wants_scan(history, &logs, fold), elsewhere = has_scanned;
    VEC_EACH (log, &logs.all)
        elsewhere |= !(*log)->local;
    if (elsewhere)
        store_refresh(&history->store);
    if (has_scanned) {
        /* A save is logged before it has its name, so the logs then explain all that was seen. */
        TRY(directory_scan_make(history, fold->scan != SCAN_PRESENT, &scanned));
        TRY(load_and_judge(history, &logs, fold));
    }
    TRY(spooled_writers_judge(history, &logs, fold->decide));
    TRY(joint_saves_merge(&logs));
    TRY(dead_writers_resolve(history, &logs));
    TRY(spooled_writers_tell_losses(history, &logs, !fold->patient));
    remove_stray_staged_files(history, &scanned, &logs);
    TRY(logged_in_order(&logs, &events));
    TRY(adopt_unknown_files(history, &logs, &events, has_scanned ? &scanned : NULL,
                            fold->scan == SCAN_ALL));
    TRY(runs_gather(history, &logs, &events, &runs));
    struct set_request request = {fold->patient, fold->prompt, fold->force, fold->failed_root};
    TRY(sets_record_in_order(history, &logs, &runs, request, &fold->due));
    TRY(report_open_work(&runs, fold));
    TRY(logs_stage_cursors(history, &logs));
    if (fold->before_commit && history->staged.length)
        TRY(fold->before_commit(history));
    if (!store_in_place(&history->store)) /* the directory was removed under us */
        return -ENOENT;
    TRY(history_commit(history));
    TRY(lease_check(&history->lease));
    spooled_writers_report(history, &logs, &fold->undrained);
    logs_retire(history, &logs);
    release_held(history, &held, &logs);
    /* What the sets have hidden from the scan shows now. */
    bool again = has_scanned && fold->scan != SCAN_FOR_NEW_WRITERS && events.count &&
                 !fold->open_events && !fold->alive.count && !TAKE(fold->repeated, true);
    return again ? fold_locked(history, fold) : 0;
}

int fold_preview(struct history *history)
{
    AUTO_LOGS struct logs logs = {0};
    AUTO_DIRECTORY_SCAN struct directory_scan scanned = {0};
    history->previewing = true;
    TRY(directory_scan_make(history, true, &scanned));
    return adopt_unknown_files(history, &logs, &(logged_list){0}, &scanned, true);
}

static int fold_with_lease(struct history *history, struct fold *fold)
{
    AUTO_STRINGS strings logs = {0};
    if (fold->scan == SCAN_FOR_NEW_WRITERS &&
        store_list(&history->store, FOLDER_LOGS, &logs) == 0 && !logs.count)
        return history_refresh(history);
    int result = liveness_lock_and_watch(history);
    if (result == -EACCES || result == -EROFS || result == -EPERM)
        return history_refresh(history);
    TRY(result);
    result = fold_locked(history, fold);
    history_unlock(history);
    return result;
}

int history_fold(struct history *history, struct fold *fold)
{
    TRY(fold_with_lease(history, fold));
    if (!fold->prompt || !fold->due || fold->due > PROMPT_WAIT_MAX)
        return 0;
    clock_sleep(fold->due);
    return fold_with_lease(history, fold);
}
