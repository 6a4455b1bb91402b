#include "fusefs/background_fold.h"

#include "fold/fold.h"
#include "store/keeper_notices.h"
#include "sys/clock.h"
#include "sys/locked.h"
#include "sys/notice.h"
#include "upkeep/remeasuring.h"

/* Work is followed by a rest this many times as long, so that it takes little of the time. */
#define REST_FACTOR 10
#define REST_MIN (10 * MILLISECOND)
#define REST_MAX SECOND
/* How often it looks at the logs unasked. Other hosts share a file server. */
#define LOOK_EVERY (250 * MILLISECOND)
#define LOOK_EVERY_SHARED (5 * SECOND)

enum { WANT_FOLD = 1, WANT_HEALTH = 2 };

static struct {
    pthread_mutex_t lock;
    pthread_cond_t asked;
    unsigned wanted;
    const char *dir;
} requests = {.lock = PTHREAD_MUTEX_INITIALIZER};

static pthread_mutex_t folding = PTHREAD_MUTEX_INITIALIZER;

struct worker {
    struct history *history; /* opened when there is first work for it */
    uint64_t folded_logs;    /* their digest, if the last fold left nothing open */
    size_t judged_segments;  /* a damaged version stays unjudged, and is not read over and over */
    int64_t look_every;
};

static void ask(unsigned work)
{
    LOCKED(&requests.lock);
    requests.wanted |= work;
    pthread_cond_signal(&requests.asked);
}

void background_fold_prompt(void)
{
    ask(WANT_FOLD);
}

void background_fold_judge(void)
{
    ask(WANT_HEALTH);
}

static unsigned wait_for_request(int64_t patience)
{
    struct timespec until = timespec_of(clock_steady() + patience);
    LOCKED(&requests.lock);
    if (!requests.wanted)
        pthread_cond_timedwait(&requests.asked, &requests.lock, &until);
    return TAKE(requests.wanted, 0);
}

/* A verdict is given once, so its warning must reach the training as the keeper's would. */
static void post_notice(enum notice_level level, const char *line)
{
    (void)level;
    AUTO_STORE struct store store = STORE_CLOSED;
    if (store_open(requests.dir, false, &store) == 0)
        keeper_notices_post(&store, line);
}

/* Of their names and lengths; 0 if there are none. */
static uint64_t digest_of_logs(const struct store *store)
{
    AUTO_STRINGS strings names = {0};
    uint64_t digest = 0;
    store_list(store, FOLDER_LOGS, &names);
    VEC_EACH (name, &names) {
        AUTO_FREE char *path = str_format(FOLDER_LOGS "/%s", *name);
        struct stamp stamp = {0};
        if (path)
            stamp_at(store->root, path, &stamp);
        digest += (hash64(*name, strlen(*name)) | 1) * (stamp.size + 1);
    }
    return digest;
}

static int open_history(struct worker *worker)
{
    if (worker->history && (worker->history->stale || !store_in_place(&worker->history->store)))
        history_cleanup(&worker->history);
    if (worker->history)
        return 0;
    worker->judged_segments = 0;
    return history_open(requests.dir, false, &worker->history);
}

/* Whoever holds the lease is doing this already. */
static int fold_logs(struct worker *worker, uint64_t logs)
{
    AUTO_FOLD struct fold fold = {.scan = SCAN_FOR_NEW_WRITERS, .patient = true};
    TRY(open_history(worker));
    LOCKED(&folding);
    TRY(history_lock(worker->history, false));
    int result = fold_locked(worker->history, &fold);
    history_unlock(worker->history);
    worker->folded_logs = result == 0 && !fold.open_events ? logs : 0;
    return result;
}

static int judge_versions(struct worker *worker)
{
    TRY(open_history(worker));
    TRY(history_refresh(worker->history));
    size_t segments = worker->history->segments.count;
    if (TAKE(worker->judged_segments, segments) == segments)
        return 0;
    return check_and_remeasure(worker->history, NULL);
}

static void do_work(struct worker *worker, unsigned wanted)
{
    AUTO_STORE struct store store = STORE_CLOSED;
    if (store_open(requests.dir, false, &store) < 0) {
        history_cleanup(&worker->history);
        return;
    }
    worker->look_every = store.disk.local ? LOOK_EVERY : LOOK_EVERY_SHARED;
    uint64_t logs = digest_of_logs(&store);
    if (logs && (wanted || logs != worker->folded_logs))
        fold_logs(worker, logs);
    if (wanted & WANT_HEALTH)
        judge_versions(worker);
}

/* What fails is tried again, and meanwhile what the ledger has can be read. */
static void *keep_folding(void *unused)
{
    for (struct worker worker = {.look_every = LOOK_EVERY};;) {
        unsigned wanted = wait_for_request(worker.look_every);
        int64_t began = clock_steady();
        do_work(&worker, wanted);
        int64_t rest = (clock_steady() - began) * REST_FACTOR;
        clock_sleep(MIN(MAX(rest, REST_MIN), REST_MAX));
    }
    return unused;
}

int background_fold_start(const char *dir)
{
    pthread_condattr_t steady;
    pthread_t thread;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&requests.asked, &steady);
    pthread_condattr_destroy(&steady);
    requests.dir = dir;
    notice_listen(post_notice, NOTICE_WARNING);
    TRY(-pthread_create(&thread, NULL, keep_folding, NULL));
    return -pthread_detach(thread);
}

void background_fold_stop(void)
{
    pthread_mutex_lock(&folding);
}
