/* The keeper: one for each store, host and user, started by the shim. It reports its host's writers
 * alive or dead, folds their logs, and has a child at idle priority do the slow work. It ends when
 * its writers have ended or are idle, or its store has gone. Nothing is lost without it. */
#include "cli/invocation.h"
#include "fold/liveness.h"
#include "store/keeper_contact.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "sys/command.h"
#include "sys/disk.h"
#include "sys/spawn.h"
#include "upkeep/throttle.h"
#include "upkeep/upkeep.h"

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#define LOCAL_TICK (100 * MILLISECOND)
#define SHARED_TICK (500 * MILLISECOND)
/* Longer than any set waits for its end. */
#define LINGER_MAX (90 * SECOND)
#define REST_AFTER_LOCAL (10 * SECOND)
#define REST_AFTER_SHARED (600 * SECOND)
#define FINE_BEATS_FOR (10 * SECOND)
#define FAILURES_MAX 5
#define STATUS_TRY_LATER 75

struct keeper {
    struct store store;
    int64_t tick;
    pthread_mutex_t lock; /* for `report` */
    struct host_report report;

    struct history *history;
    uint64_t folded_signature, turns_seen;
    int64_t folded_at, changed_at, alive_at, retry_at;
    size_t open_events;
    bool ranked; /* a live writer is one of a launcher's */
    unsigned failures;
    uint32_t kept_up_to; /* the versions that the last child knew of */
    pid_t child;
    int leisure; /* the child's stdin, which is closed to hurry it */
};

static const struct store *notice_board;

static void post_notice(enum notice_level level, const char *line)
{
    (void)level;
    notices_post(notice_board, line);
}

static void take_report(struct keeper *keeper, bool beat)
{
    pthread_mutex_lock(&keeper->lock);
    hosts_report(&keeper->store, beat, &keeper->report);
    pthread_mutex_unlock(&keeper->lock);
}

/* A thread of its own, since a fold can take longer than other hosts wait. */
static void *keep_beating(void *context)
{
    for (;; clock_sleep(MIN(SECOND, settings()->timeout / 6)))
        take_report(context, true);
    return NULL;
}

static int fold_once(struct keeper *keeper)
{
    AUTO_FOLD struct fold fold = {.patient = true};
    if (keeper->history && keeper->history->stale)
        history_cleanup(&keeper->history);
    TRY(keeper->history ? 0 : history_open(keeper->store.dir_path, false, &keeper->history));
    TRY(history_lock(keeper->history, false));
    int result = fold_locked(keeper->history, &fold);
    history_unlock(keeper->history);
    keeper->open_events = fold.open_events;
    keeper->ranked = false;
    VEC_EACH (writer, &fold.alive)
        keeper->ranked |= writer->launched;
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
        uint64_t before = TAKE(keeper->turns_seen, lease_turns(&keeper->store, LEASE_LEDGER) + 1);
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
               keeper->store.dir_path, store_strerror(result));
}

static void start_child(struct keeper *keeper)
{
    /* By its real path where that still exists, so that `ps` and `top` show its name. */
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    const char *argv[] = {
        self ? self : "/proc/self/exe", "-C", keeper->store.dir_path, "keeper", "--upkeep", NULL};
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        ends[0] = ends[1] = -1;
    if (command_start(argv, (int[]){ends[0], -1, -1}, &keeper->child) < 0)
        keeper->child = 0;
    cleanup_close(&ends[0]);
    keeper->leisure = ends[1];
}

/* The child may take until the next version, so packing keeps up with any training. Once that has
 * ended, an unprotected program may come and write to a file that history still shares. */
static bool has_leisure(const struct keeper *keeper, const struct host_report *report)
{
    bool sees_new_versions =
        keeper->history && !keeper->history->stale && (report->leads || !report->others);
    return keeper->child && report->alive && sees_new_versions &&
           history_count(keeper->history) == keeper->kept_up_to;
}

static void keep_up_if_due(struct keeper *keeper, const struct host_report *report)
{
    int status;
    bool ended = keeper->child && waitpid(keeper->child, &status, WNOHANG) != 0;
    if (keeper->leisure >= 0 && (ended || !has_leisure(keeper, report)))
        close(TAKE(keeper->leisure, -1));
    if (ended) {
        keeper->child = 0;
        if (WIFEXITED(status) && WEXITSTATUS(status) == STATUS_TRY_LATER)
            keeper->kept_up_to = 0;
        return;
    }
    if (keeper->child || !keeper->history || keeper->history->stale ||
        history_count(keeper->history) == keeper->kept_up_to)
        return;
    keeper->kept_up_to = history_count(keeper->history);
    start_child(keeper);
}

/* A sweep saves to one directory after another from one process, and must not collect keepers. But
 * ranks are owed a heartbeat for as long as they live. */
static bool may_rest(const struct keeper *keeper, const struct host_report *report)
{
    int64_t idle = clock_steady() - keeper->folded_at;
    return keeper->folded_signature == report->signature && !keeper->open_events &&
           !keeper->ranked && !report->others &&
           idle > (keeper->tick == LOCAL_TICK ? REST_AFTER_LOCAL : REST_AFTER_SHARED);
}

static bool has_work(struct keeper *keeper, const struct host_report *report)
{
    if (report->alive)
        keeper->alive_at = clock_steady();
    bool logs_left = report->logs && keeper->failures < FAILURES_MAX &&
                     clock_steady() - keeper->alive_at < LINGER_MAX;
    bool upkeep_left = keeper->history && !keeper->history->stale &&
                       history_count(keeper->history) != keeper->kept_up_to;
    return ((report->alive || logs_left) && !may_rest(keeper, report)) || upkeep_left ||
           keeper->child;
}

/* While a set is open, the moment of a death is evidence, so a beat a second is too coarse. */
static bool times_death(const struct keeper *keeper)
{
    return keeper->open_events && clock_steady() - keeper->changed_at < FINE_BEATS_FOR;
}

static void serve(struct keeper *keeper)
{
    for (bool alive = false; store_in_place(&keeper->store);) {
        /* On a shared filesystem the heartbeat's own round is often enough. */
        if (keeper->tick == LOCAL_TICK || !alive)
            take_report(keeper, alive && times_death(keeper));
        pthread_mutex_lock(&keeper->lock);
        struct host_report report = keeper->report;
        pthread_mutex_unlock(&keeper->lock);
        fold_if_due(keeper, &report);
        keep_up_if_due(keeper, &report);
        if (!has_work(keeper, &report))
            return;
        alive = report.alive;
        clock_sleep(alive ? keeper->tick : keeper->tick / 5);
    }
    if (keeper->child)
        kill(keeper->child, SIGKILL);
}

static int keep(struct keeper *keeper)
{
    pthread_t heartbeat;
    int claim = keeper_claim(&keeper->store);
    if (claim == -EADDRINUSE || pthread_create(&heartbeat, NULL, keep_beating, keeper) != 0)
        return EXIT_FINE;
    /* A writer that saw us just before we let go has started no other keeper. */
    do {
        serve(keeper);
        cleanup_close(&claim);
        take_report(keeper, false);
    } while (store_in_place(&keeper->store) && keeper->report.alive &&
             keeper->report.signature != keeper->folded_signature &&
             (claim = keeper_claim(&keeper->store)) != -EADDRINUSE);
    pthread_mutex_lock(&keeper->lock); /* no more beats */
    if (claim != -EADDRINUSE)
        hosts_leave(&keeper->store, keeper->report.alive);
    _exit(EXIT_FINE);
}

static int keep_up(const struct store *store)
{
    AUTO_HISTORY struct history *history = NULL;
    struct courtesy courtesy;
    struct upkeep upkeep = {
        .retention = {.keep = settings()->keep, .max_size = settings()->max_size},
        /* A version that waits to be packed is not off-site yet. */
        .pace = settings()->remote ? NULL : courtesy_start(&courtesy, STDIN_FILENO),
        .yielding = true};
    courtesy_lower_priority();
    int result = history_open(store->dir_path, false, &history);
    if (result == 0)
        result = history_pack(history, &upkeep);
    VEC_FREE(&upkeep.pruned);
    if (result == -EAGAIN) {
        clock_sleep(SHARED_TICK);
        return STATUS_TRY_LATER;
    }
    if (result < 0 && store_in_place(store))
        notice(NOTICE_WARNING, "the keeper of '%s' cannot pack: %s", store->dir_path,
               store_strerror(result));
    char *push[] = {"/proc/self/exe",   "-C", store->dir_path, "push", "--",
                    settings()->remote, NULL};
    if (settings()->remote && spawn_and_wait(push) != EXIT_FINE)
        notice(NOTICE_WARNING,
               "the history of '%s' is not off-site: `ckptsafe push` failed; run it to see why",
               store->dir_path);
    return EXIT_FINE;
}

static int run_keeper(const struct invocation *call)
{
    struct keeper keeper = {
        .lock = PTHREAD_MUTEX_INITIALIZER, .alive_at = clock_steady(), .leisure = -1};
    AUTO_FREE char *dir = realpath(call->dir, NULL);
    int result = dir ? store_open(dir, false, &keeper.store) : last_error();
    if (result < 0)
        return fail_with(result, "cannot keep '%s'", call->dir);
    /* Whatever the training's working directory was, we must not keep it busy. */
    settings_export();
    if (!settings()->remote && chdir("/") < 0)
        return fail_with(last_error(), "cannot leave the working directory");
    notice_board = &keeper.store;
    notice_listen(post_notice, NOTICE_WARNING);
    keeper.tick = disk_is_local(keeper.store.root) ? LOCAL_TICK : SHARED_TICK;
    int status = flag_value(call, "upkeep") ? keep_up(&keeper.store) : keep(&keeper);
    notice_listen(NULL, NOTICE_LOSS);
    store_close(&keeper.store);
    return status;
}

const struct command COMMAND_KEEPER = {
    .name = "keeper",
    .details = "The background process that seals, checks, packs and prunes. The shim starts it.",
    .flags = (const struct flag[]){{"upkeep", NULL, NULL, 0}, {0}},
    .run = run_keeper,
};
