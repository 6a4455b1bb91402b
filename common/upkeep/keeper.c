#include "upkeep/keeper.h"

#include "fold/fold.h"
#include "fold/heartbeats.h"
#include "fold/liveness.h"
#include "store/keeper_socket.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "sys/command.h"
#include "sys/disk.h"
#include "upkeep/history_summary.h"
#include "upkeep/keeper_child.h"
#include "upkeep/space/reclaim.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#define LOCAL_TICK (100 * MILLISECOND)
#define SHARED_TICK (500 * MILLISECOND)
/* Longer than any set waits for its end. */
#define LINGER_MAX (90 * SECOND)
#define IDLE_AFTER_LOCAL (10 * SECOND)
#define IDLE_AFTER_SHARED (600 * SECOND)
#define FINE_BEATS_FOR (10 * SECOND)
#define FAILURES_MAX 5

struct keeper {
    const struct store *store;
    int64_t tick;
    pthread_mutex_t lock; /* for `report` */
    struct host_report report;

    struct history *history;
    uint64_t folded_signature, room_made_for, turns_seen;
    int64_t folded_at, changed_at, alive_at, retry_at;
    size_t open_events;
    bool ranked; /* a live writer is one of a launcher's */
    unsigned failures;
    uint32_t child_knew; /* the versions that the last child knew of */
    pid_t child;
    int hurry_pipe; /* the child's stdin, which is closed to hurry it */
};

static void update_report(struct keeper *keeper, bool beat)
{
    pthread_mutex_lock(&keeper->lock);
    liveness_report(keeper->store, beat, &keeper->report);
    pthread_mutex_unlock(&keeper->lock);
}

/* A thread of its own, since a fold can take longer than other hosts wait. */
static void *send_heartbeats(void *context)
{
    for (;; clock_sleep(MIN(SECOND, settings()->timeout / 6)))
        update_report(context, true);
    return NULL;
}

static int fold_once(struct keeper *keeper)
{
    AUTO_FOLD struct fold fold = {.patient = true};
    if (keeper->history && keeper->history->stale)
        history_cleanup(&keeper->history);
    if (!keeper->history)
        TRY(history_open(keeper->store->dir_path, false, &keeper->history));
    TRY(history_lock(keeper->history, false));
    int result = fold_locked(keeper->history, &fold);
    history_unlock(keeper->history);
    keeper->open_events = fold.open_events;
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

/* Of many hosts one folds, so that thousands of logs are not read by each. The rest stand by,
 * and step in if nobody has taken the lease for a timeout. */
static bool fold_is_due(struct keeper *keeper, const struct host_report *report)
{
    int64_t since = clock_steady() - keeper->folded_at;
    if (report->others && !report->leads && report->alive) {
        if (since <= settings()->timeout)
            return false;
        keeper->folded_at = clock_steady();
        uint64_t before = TAKE(keeper->turns_seen, lease_turns(keeper->store, LEASE_LEDGER) + 1);
        return before == keeper->turns_seen;
    }
    bool waiting = keeper->open_events || report->others || report->alive < report->logs;
    return report->signature != keeper->folded_signature || (waiting && since > 2 * keeper->tick);
}

static void fold_if_due(struct keeper *keeper, const struct host_report *report)
{
    if (!fold_is_due(keeper, report) || clock_steady() < keeper->retry_at)
        return;
    int result = fold_once(keeper);
    if (error_is_no_room(result) && !report->alive &&
        TAKE(keeper->room_made_for, report->signature) != report->signature)
        result = fold_with_room_made(keeper);
    if (result == -EBUSY)
        return;
    keeper->folded_at = clock_steady();
    if (report->signature != keeper->folded_signature)
        keeper->changed_at = keeper->folded_at;
    keeper->folded_signature = result == 0 ? report->signature : 0;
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

static void start_child(struct keeper *keeper)
{
    /* By its real path where that still exists, so that `ps` and `top` show its name. */
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    const char *argv[] = {
        self ? self : "/proc/self/exe", "-C", keeper->store->dir_path, "keeper", "--upkeep", NULL};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        ends[0] = ends[1] = -1;
    if (command_start(argv, (int[]){ends[0], -1, -1}, &keeper->child) < 0)
        keeper->child = 0;
    cleanup_close(&ends[0]);
    keeper->hurry_pipe = ends[1];
}

/* The child may take until the next version, so packing keeps up with any training. Once that has
 * ended, an unprotected program may come and write to a file that history still shares. */
static bool child_may_rest(const struct keeper *keeper, const struct host_report *report)
{
    bool sees_new_versions = has_sound_history(keeper) && (report->leads || !report->others);
    return keeper->child && report->alive && sees_new_versions && !has_new_versions(keeper);
}

static void tend_child(struct keeper *keeper, const struct host_report *report)
{
    int status;
    bool ended = keeper->child && waitpid(keeper->child, &status, WNOHANG) != 0;
    if (keeper->hurry_pipe >= 0 && (ended || !child_may_rest(keeper, report)))
        close(TAKE(keeper->hurry_pipe, -1));
    if (ended) {
        keeper->child = 0;
        if (WIFEXITED(status) && WEXITSTATUS(status) == KEEPER_CHILD_TRY_LATER)
            keeper->child_knew = 0;
        return;
    }
    if (keeper->child || !has_new_versions(keeper))
        return;
    keeper->child_knew = history_count(keeper->history);
    start_child(keeper);
}

/* A sweep saves to one directory after another from one process, and must not collect keepers. But
 * ranks are owed a heartbeat for as long as they live. */
static bool is_idle(const struct keeper *keeper, const struct host_report *report)
{
    int64_t idle = clock_steady() - keeper->folded_at;
    return keeper->folded_signature == report->signature && !keeper->open_events &&
           !keeper->ranked && !report->others &&
           idle > (keeper->tick == LOCAL_TICK ? IDLE_AFTER_LOCAL : IDLE_AFTER_SHARED);
}

static bool has_work(struct keeper *keeper, const struct host_report *report)
{
    if (report->alive)
        keeper->alive_at = clock_steady();
    bool logs_left = report->logs && keeper->failures < FAILURES_MAX &&
                     clock_steady() - keeper->alive_at < LINGER_MAX;
    return ((report->alive || logs_left) && !is_idle(keeper, report)) || has_new_versions(keeper) ||
           keeper->child;
}

/* While a set is open, the moment of a death is evidence, so a beat a second is too coarse. */
static bool needs_fine_beats(const struct keeper *keeper)
{
    return keeper->open_events && clock_steady() - keeper->changed_at < FINE_BEATS_FOR;
}

static void work_until_idle(struct keeper *keeper)
{
    for (bool alive = false; store_in_place(keeper->store);) {
        /* On a shared filesystem the heartbeat's own round is often enough. */
        if (keeper->tick == LOCAL_TICK || !alive)
            update_report(keeper, alive && needs_fine_beats(keeper));
        pthread_mutex_lock(&keeper->lock);
        struct host_report report = keeper->report;
        pthread_mutex_unlock(&keeper->lock);
        fold_if_due(keeper, &report);
        tend_child(keeper, &report);
        if (!has_work(keeper, &report))
            return;
        alive = report.alive;
        clock_sleep(alive ? keeper->tick : keeper->tick / 5);
    }
    if (keeper->child)
        kill(keeper->child, SIGKILL);
}

void keeper_serve(const struct store *store)
{
    static struct keeper state = {.lock = PTHREAD_MUTEX_INITIALIZER, .hurry_pipe = -1};
    struct keeper *keeper = &state; /* static, since the heartbeat's thread outlives this call */
    keeper->store = store;
    keeper->alive_at = clock_steady();
    keeper->tick = disk_is_local(store->root) ? LOCAL_TICK : SHARED_TICK;
    pthread_t heartbeat;
    int claim = keeper_claim(store);
    if (claim == -EADDRINUSE || pthread_create(&heartbeat, NULL, send_heartbeats, keeper) != 0)
        return;
    /* A writer that saw us just before we let go has started no other keeper. */
    do {
        work_until_idle(keeper);
        if (store_in_place(store) && has_sound_history(keeper) && !keeper->report.logs)
            history_summary_make(keeper->history, &(struct history_summary){0});
        cleanup_close(&claim);
        update_report(keeper, false);
    } while (store_in_place(store) && keeper->report.alive &&
             keeper->report.signature != keeper->folded_signature &&
             (claim = keeper_claim(store)) != -EADDRINUSE);
    pthread_mutex_lock(&keeper->lock); /* no more beats */
    if (claim != -EADDRINUSE)
        heartbeat_end(store, keeper->report.alive);
}
