#include "fold/liveness.h"

#include "fold/heartbeats.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "sys/path.h"

#include <stdio.h>

/* One change may have been on its way when the writer died. */
#define CHANGES_OF_THE_LIVING 2

struct watch {
    uint64_t signature;
    int64_t since;
    unsigned changes;
};

static struct watch *watch_signature(struct history *history, const char *key, uint64_t signature)
{
    struct watch *watch = map_get(&history->watches, key);
    if (!watch) {
        const char *kept = arena_text(&history->arena, key);
        if (!kept || !(watch = arena_alloc(&history->arena, sizeof *watch)) ||
            map_put(&history->watches, kept, watch) < 0)
            return NULL;
        *watch = (struct watch){signature, clock_steady(), 0};
    }
    if (watch->signature != signature)
        *watch = (struct watch){signature, clock_steady(), watch->changes + 1};
    return watch;
}

/* A writer without a keeper still shows its life in its log and in the file that it is writing. */
static uint64_t signs_of_life(const struct history *history, const struct log *log)
{
    uint64_t sum = hash64(log->id, strlen(log->id)) + log->size;
    VEC_EACH (logged, &log->events) {
        const struct event *event = &logged->event;
        struct stamp stamp;
        AUTO_CLOSE int folder = event->state == EVENT_OPEN
                                    ? path_open_folder(history->store.dir, event->path, false)
                                    : -1;
        if (folder >= 0 &&
            stamp_at(folder, event->staged ? event->staged : path_base(event->path), &stamp) == 0)
            sum += stamp.size + stamp.mtime;
    }
    return sum;
}

/* What this host's earlier commands saw, so that each need not wait out the timeout anew. */
struct memo {
    struct buf text, news;
    struct map watches;
    struct arena arena;
};

static void memo_free(struct memo *memo)
{
    buf_free(&memo->text);
    buf_free(&memo->news);
    map_free(&memo->watches);
    arena_free(&memo->arena);
}

static void memo_load(int folder, const char *name, struct memo *memo)
{
    file_load_at(folder, name, 16 * MIB, &memo->text);
    struct record_reader reader = {.text = memo->text.data, .length = memo->text.length};
    for (struct record record; record_next(&reader, &record);) {
        struct watch *watch = arena_alloc(&memo->arena, sizeof *watch);
        if (!watch || map_put(&memo->watches, record.type, watch) < 0)
            return;
        watch->signature = record_number(&record, "signature");
        watch->since = record_number(&record, "since");
    }
}

static void recall_silence(struct memo *memo, const char *key, struct watch *watch)
{
    const struct watch *earlier = map_get(&memo->watches, key);
    uint64_t signature = watch->signature & RECORD_NUMBER_MAX;
    if (earlier && earlier->signature == signature)
        watch->since = MIN(watch->since, earlier->since);
    record_begin(&memo->news, key);
    record_put_number(&memo->news, "signature", (int64_t)signature);
    record_put_number(&memo->news, "since", watch->since);
    record_end(&memo->news);
}

/* The logs are sorted by id, so those of one host are neighbours. */
static int judge_host(struct history *history, int folder, struct memo *memo, struct log **first,
                      struct log **end)
{
    struct host_key key = host_key_of((*first)->process.host);
    struct heartbeat beat = heartbeat_read(&history->store, (*first)->process.host);
    uint64_t signature = (uint64_t)beat.time;
    int64_t server_time = lease_server_time(&history->lease);
    for (struct log **log = first; log < end; log++) {
        const struct watch *own = watch_signature(history, (*log)->id, (*log)->size);
        if (!own)
            return -ENOMEM;
        (*log)->idle = MAX(clock_steady() - own->since,
                           server_time ? time_span((*log)->mtime, server_time) : 0);
        signature += (*log)->fate == FATE_DEAD ? 0 : signs_of_life(history, *log);
    }
    struct watch *watch = watch_signature(history, key.text, signature);
    if (!watch)
        return -ENOMEM;
    recall_silence(memo, key.text, watch);
    /* That host may have a longer timeout, and beat more slowly. */
    int64_t patience = MAX(settings()->timeout, 2 * MIN(beat.next, HEARTBEAT_SLOWEST));
    bool silent = clock_steady() - watch->since > patience;
    for (struct log **log = first; log < end; log++)
        if ((*log)->fate == FATE_UNSURE)
            (*log)->fate = silent                                    ? FATE_DEAD
                           : watch->changes >= CHANGES_OF_THE_LIVING ? FATE_ALIVE
                                                                     : FATE_UNSURE;
    if (silent)
        unlinkat(folder, key.text, 0);
    return 0;
}

int liveness_judge_other_hosts(struct history *history, struct logs *logs)
{
    CLEANUP(memo_free) struct memo memo = {0};
    AUTO_CLOSE int folder = -1;
    char name[sizeof(struct host_key) + 8] = "";
    struct log **items = logs->all.items;
    for (size_t first = 0, end; first < logs->all.count; first = end) {
        for (end = first + 1; end < logs->all.count &&
                              host_equal(items[end]->process.host, items[first]->process.host);)
            end++;
        if (items[first]->local)
            continue;
        if (folder < 0) {
            TRY(folder = store_folder(&history->store, FOLDER_HOSTS));
            snprintf(name, sizeof name, "seen-%s", host_key_of(host_self()).text);
            memo_load(folder, name, &memo);
        }
        TRY(judge_host(history, folder, &memo, items + first, items + end));
    }
    if (memo.news.length)
        store_put_file(&history->store, folder, name, &memo.news);
    return 0;
}

int liveness_lock_and_watch(struct history *history)
{
    int result = history_lock(history, false);
    if (result != -EBUSY)
        return result;
    AUTO_LOGS struct logs logs = {0};
    if (!history->store.disk.local && logs_load(history, &logs) == 0)
        liveness_judge_other_hosts(history, &logs);
    return history_lock(history, true);
}

bool liveness_seems_running(struct history *history)
{
    AUTO_LOGS struct logs logs = {0};
    logs_load(history, &logs);
    VEC_EACH (each, &logs.all) {
        const struct log *log = *each;
        if (log_is_active(log) &&
            (log->fate == FATE_ALIVE || log->idle < settings()->timeout ||
             clock_age(heartbeat_read(&history->store, log->process.host).time) <
                 settings()->timeout))
            return true;
    }
    return false;
}
