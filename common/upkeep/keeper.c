#include "upkeep/keeper.h"

#include "fold/fold.h"
#include "spool/copies.h"
#include "spool/drainer.h"
#include "store/keeper_socket.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "upkeep/bad_checkpoints.h"
#include "upkeep/cache_keeping.h"
#include "upkeep/health.h"
#include "upkeep/history_summary.h"
#include "upkeep/host_watch.h"
#include "upkeep/keeper_child.h"
#include "upkeep/small_saves.h"
#include "upkeep/space/reclaim.h"

#include <malloc.h>
#include <pthread.h>

#define LOCAL_TICK (100 * MILLISECOND)
#define SHARED_TICK (500 * MILLISECOND)
/* On a shared filesystem, one fold serves for a burst of changes. */
#define BURST_ENDS_AFTER (1 * SECOND)
#define BURST_LONGEST (5 * SECOND)
/* Longer than any set waits for its end. */
#define LINGER_MAX (90 * SECOND)
#define IDLE_AFTER_LOCAL (10 * SECOND)
#define IDLE_AFTER_SHARED (600 * SECOND)
#define FINE_BEATS_FOR (10 * SECOND)
#define FAILURES_MAX 5

struct keeper {
    const struct store *store;
    int64_t tick;
    struct host_watch watch;

    struct history *history;
    uint64_t seen_signature, folded_signature, room_made_for, turns_seen;
    int64_t burst_began, changed_at, folded_at, alive_at, drain_seen_at, retry_at, watched_at;
    int64_t due_at; /* when a set will have rested for long enough; or 0 */
    size_t open_events;
    bool ranked; /* a live writer is one of a launcher's */
    unsigned failures;
    uint32_t judged;     /* the versions that there were when it last judged */
    uint32_t child_knew; /* the versions that the child's last turn knew of */
    uint32_t may_wait;   /* and those that were last found not to need it yet */
    struct keeper_child child;
};

static uint64_t signature_of(const struct host_report *report)
{
    return report->signature + report->news;
}

/* A thread of its own, since a fold can take longer than other hosts wait. */
static void *send_heartbeats(void *watch)
{
    for (;; clock_sleep(MIN(SECOND, settings()->timeout / 6)))
        host_watch_beat(watch, false);
    return NULL;
}

static int fold_once(struct keeper *keeper)
{
    AUTO_FOLD struct fold fold = {.patient = true};
    if (keeper->store->disk.nfs && !keeper->child.busy)
        fold.before_commit = small_saves_check;
    if (keeper->history && keeper->history->stale)
        history_cleanup(&keeper->history);
    if (!keeper->history)
        TRY(history_open(keeper->store->dir_path, false, &keeper->history));
    TRY(history_lock(keeper->history, false));
    int result = fold_locked(keeper->history, &fold);
    history_unlock(keeper->history);
    keeper->open_events = fold.open_events;
    keeper->due_at = fold.due ? clock_steady() + fold.due : 0;
    keeper->ranked = false;
    VEC_EACH (writer, &fold.alive)
        keeper->ranked |= writer->launched;
    return result;
}

/* A live writer asks for this room itself, and its next write would take what we had freed. */
static int fold_with_room_made(struct keeper *keeper)
{
    struct room_request request = {keeper->store->dir_path, ROOM_FOR_RECORDS, .needed = true,
                                   .for_records = true};
    store_spare_reserve(false);
    reclaim_room(&request, false, NULL);
    int result = fold_once(keeper);
    store_spare_reserve(true);
    return result;
}

static bool stands_by(const struct host_report *report)
{
    return report->others && !report->leads && report->alive;
}

static void begin_burst(struct keeper *keeper, const struct host_report *report)
{
    keeper->burst_began = clock_steady();
    if (stands_by(report))
        keeper->turns_seen = lease_last_generation(keeper->store, LEASE_LEDGER);
}

static void note_changes(struct keeper *keeper, const struct host_report *report)
{
    if (TAKE(keeper->seen_signature, signature_of(report)) == signature_of(report))
        return;
    keeper->changed_at = clock_steady();
    if (!keeper->burst_began)
        begin_burst(keeper, report);
}

/* Of many hosts one folds, so that thousands of logs are not read by each. The rest stand by,
 * and step in if nobody has taken the lease within a timeout of their news. */
static bool must_step_in(struct keeper *keeper)
{
    if (!keeper->burst_began || clock_steady() - keeper->burst_began <= settings()->timeout)
        return false;
    if (lease_last_generation(keeper->store, LEASE_LEDGER) == keeper->turns_seen)
        return true;
    keeper->burst_began = 0;
    return false;
}

static bool fold_is_due(struct keeper *keeper, const struct host_report *report)
{
    int64_t now = clock_steady();
    bool local = keeper->store->disk.local;
    if (stands_by(report))
        return must_step_in(keeper);
    if (signature_of(report) != keeper->folded_signature)
        return local || !report->alive || now - keeper->changed_at >= BURST_ENDS_AFTER ||
               now - keeper->burst_began >= BURST_LONGEST;
    if (keeper->due_at && now >= keeper->due_at)
        return true;
    /* What time alone may decide is asked ever more seldom. */
    return (keeper->open_events || report->alive < report->logs) &&
           now - keeper->folded_at >
               MAX(2 * keeper->tick, (now - keeper->changed_at) / (local ? 4 : 2));
}

static void fold_if_due(struct keeper *keeper, struct host_report *report)
{
    note_changes(keeper, report);
    if (!fold_is_due(keeper, report) || clock_steady() < keeper->retry_at)
        return;
    *report = host_watch_read_news(&keeper->watch);
    int result = fold_once(keeper);
    if (error_is_no_room(result) && !report->alive &&
        TAKE(keeper->room_made_for, report->signature) != report->signature)
        result = fold_with_room_made(keeper);
    if (result == -EBUSY)
        return;
    keeper->folded_at = clock_steady();
    keeper->seen_signature = signature_of(report);
    keeper->burst_began = 0;
    if (stands_by(report) && (result < 0 || keeper->due_at)) /* it must step in once more */
        begin_burst(keeper, report);
    keeper->folded_signature = result == 0 ? signature_of(report) : 0;
    keeper->failures = result < 0 ? keeper->failures + 1 : 0;
    if (result < 0)
        keeper->retry_at =
            clock_steady() + (report->alive ? MIN(keeper->failures, 100) : 0) * keeper->tick;
    if (keeper->failures == FAILURES_MAX)
        notice(NOTICE_WARNING, "the keeper of '%s' cannot record versions: %s",
               keeper->store->dir_path, store_strerror(result));
}

static bool has_sound_history(const struct keeper *keeper)
{
    return keeper->history && !keeper->history->stale;
}

static bool has_new_versions(const struct keeper *keeper)
{
    return has_sound_history(keeper) && history_count(keeper->history) != keeper->child_knew;
}

/* The child may take until the next version, so packing keeps up with any training. Once that has
 * ended, an unprotected program may come and write to a file that history still shares. */
static bool child_may_rest(const struct keeper *keeper, const struct host_report *report)
{
    return report->alive && has_sound_history(keeper) && report->leads && !has_new_versions(keeper);
}

/* A sweep saves to one directory after another from one process, and must not collect keepers. But
 * ranks are owed a heartbeat for as long as they live. */
static bool is_idle(const struct keeper *keeper, const struct host_report *report)
{
    int64_t idle = clock_steady() - keeper->folded_at;
    return keeper->folded_signature == signature_of(report) && !keeper->open_events &&
           !keeper->ranked && !report->others &&
           idle > (keeper->tick == LOCAL_TICK ? IDLE_AFTER_LOCAL : IDLE_AFTER_SHARED);
}

/* The pace of judging. It does not rest, but keeps up the watch over the writers. */
static int keep_watching(void *context, uint64_t bytes)
{
    (void)bytes;
    struct keeper *keeper = context;
    if (clock_steady() - keeper->watched_at < keeper->tick)
        return 0;
    keeper->watched_at = clock_steady();
    host_watch_beat(&keeper->watch, keeper->store->disk.local);
    return store_in_place(keeper->store) ? 0 : -ENOENT;
}

/* An alarm cannot wait for the child, which rests while the training is busy, and may be minutes
 * into packing an earlier version. Of many hosts one judges. What fails here, the child tries again
 * and reports. */
static void judge_new_versions(struct keeper *keeper, const struct host_report *report)
{
    if (!has_sound_history(keeper) || !report->leads ||
        history_count(keeper->history) == keeper->judged)
        return;
    uint32_t known = TAKE(keeper->judged, history_count(keeper->history));
    keeper->watched_at = clock_steady();
    if (health_check_versions(keeper->history, &(struct pace){keep_watching, keeper}) == 0)
        bad_checkpoints_post(keeper->history, known);
    if (keeper->history->stale) /* the next fold opens it anew */
        keeper->folded_signature = 0;
    malloc_trim(0);
}

static bool needs_child(struct keeper *keeper, const struct host_report *report)
{
    if (!has_new_versions(keeper))
        return false;
    uint32_t count = history_count(keeper->history);
    if (!report->alive || is_idle(keeper, report) ||
        (keeper->may_wait != count && !small_saves_may_wait(keeper->history, keeper->child_knew)))
        return true;
    keeper->may_wait = count;
    return false;
}

static void tend_child(struct keeper *keeper, const struct host_report *report)
{
    struct keeper_child *child = &keeper->child;
    if (keeper_child_gave_way(child))
        keeper->child_knew = keeper->may_wait = 0;
    if (child->busy) {
        if (!child_may_rest(keeper, report))
            keeper_child_hurry(child);
    } else if (needs_child(keeper, report)) {
        keeper->child_knew = history_count(keeper->history);
        keeper_child_give_turn(child, keeper->store);
    } else if (keeper->store->disk.local || !report->alive || !report->leads) {
        /* On a shared filesystem it stays, since a new one would read the whole ledger. */
        keeper_child_dismiss(child, false);
    }
}

static bool has_work(struct keeper *keeper, const struct host_report *report)
{
    if (report->alive)
        keeper->alive_at = clock_steady();
    bool logs_left = report->logs && keeper->failures < FAILURES_MAX &&
                     clock_steady() - keeper->alive_at < LINGER_MAX;
    return ((report->alive || logs_left) && !is_idle(keeper, report)) || has_new_versions(keeper) ||
           keeper->child.busy;
}

/* While a set is open, the moment of a death is evidence, so a beat a second is too coarse. */
static bool needs_fine_beats(const struct keeper *keeper)
{
    return keeper->open_events && clock_steady() - keeper->changed_at < FINE_BEATS_FOR;
}

static bool has_saves_to_pack(const struct keeper *keeper, const struct host_report *report)
{
    bool unrecorded = keeper->open_events || keeper->folded_signature != signature_of(report);
    return !stands_by(report) &&
           (keeper->child.busy ||
            (has_new_versions(keeper) && keeper->may_wait != history_count(keeper->history)) ||
            (unrecorded && clock_steady() - keeper->changed_at < LINGER_MAX));
}

/* A drainer that has been killed gets a successor. One that has given up on an error does not. */
static void tend_drainer(struct keeper *keeper, const struct host_report *report)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    struct backlog backlog = {0};
    if (!report->spooled || !settings()->spool || clock_steady() - keeper->drain_seen_at < SECOND)
        return;
    keeper->drain_seen_at = clock_steady();
    if (spool_open(settings()->spool, false, &spool) == 0)
        drainer_backlog(&spool, &(struct drain_goal){.dir = keeper->store->dir_path}, &backlog);
    host_watch_note_drain(&keeper->watch,
                          backlog.entries && (backlog.error ? drainer_is_running(&spool)
                                                            : drainer_start(&spool) == 0));
}

static struct host_report work_until_idle(struct keeper *keeper)
{
    struct host_report report = {0};
    while (store_in_place(keeper->store)) {
        if (keeper->store->disk.local && report.alive && needs_fine_beats(keeper))
            host_watch_beat(&keeper->watch, true);
        int64_t began = clock_steady();
        report = host_watch_look(&keeper->watch, false);
        tend_drainer(keeper, &report);
        spool_copies_want(!stands_by(&report));
        fold_if_due(keeper, &report);
        judge_new_versions(keeper, &report);
        tend_child(keeper, &report);
        if (!has_saves_to_pack(keeper, &report))
            cache_keeping_release(began);
        if (!has_work(keeper, &report))
            break;
        clock_sleep(report.alive ? keeper->tick : keeper->tick / 5);
    }
    keeper_child_dismiss(&keeper->child, keeper->child.busy);
    return report;
}

void keeper_serve(const struct store *store)
{
    static struct keeper state;
    struct keeper *keeper = &state; /* static, since the heartbeat's thread outlives this call */
    keeper->store = store;
    keeper->alive_at = clock_steady();
    keeper->tick = store->disk.local ? LOCAL_TICK : SHARED_TICK;
    host_watch_start(&keeper->watch, store);
    pthread_t heartbeat;
    int claim = keeper_claim(store);
    if (claim == -EADDRINUSE || pthread_create(&heartbeat, NULL, send_heartbeats, &keeper->watch))
        return;
    cache_keeping_start(store);
    /* A writer that saw us just before we let go has started no other keeper. */
    struct host_report report;
    do {
        report = work_until_idle(keeper);
        if (store_in_place(store) && has_sound_history(keeper) && !report.logs)
            history_summary_make(keeper->history, &(struct history_summary){0});
        cleanup_close(&claim);
        report = host_watch_look(&keeper->watch, true);
    } while (store_in_place(store) && report.alive &&
             signature_of(&report) != keeper->folded_signature &&
             (claim = keeper_claim(store)) != -EADDRINUSE);
    host_watch_end(&keeper->watch, claim != -EADDRINUSE);
}
