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
static void recall_silence(int folder, const char *name, const char *key, struct watch *watch,
                           struct buf *seen)
{
    AUTO_BUF struct buf text = {0};
    file_load_at(folder, name, 16 * MIB, &text);
    struct record_reader reader = {.text = text.data, .length = text.length};
    int64_t signature = (int64_t)(watch->signature & RECORD_NUMBER_MAX);
    for (struct record record; record_next(&reader, &record);)
        if (str_equal(record.type, key) && record_number(&record, "signature") == signature)
            watch->since = MIN(watch->since, record_number(&record, "since"));
    record_begin(seen, key);
    record_put_number(seen, "signature", signature);
    record_put_number(seen, "since", watch->since);
    record_end(seen);
}

/* The logs are sorted by id, so those of one host are neighbours. */
static int judge_host(struct history *history, int folder, const char *memo, struct log **first,
                      struct log **end, struct buf *seen)
{
    struct host_key key = host_key_of((*first)->process.host);
    AUTO_BUF struct buf beat = {0};
    file_load_at(folder, key.text, 4 * KIB, &beat);
    uint64_t signature = hash64(buf_text(&beat), beat.length);
    for (struct log **log = first; log < end; log++) {
        const struct watch *own = watch_signature(history, (*log)->id, (*log)->size);
        if (!own)
            return -ENOMEM;
        (*log)->idle = clock_steady() - own->since;
        signature += (*log)->fate == FATE_DEAD ? 0 : signs_of_life(history, *log);
    }
    struct watch *watch = watch_signature(history, key.text, signature);
    if (!watch)
        return -ENOMEM;
    recall_silence(folder, memo, key.text, watch, seen);
    bool silent = clock_steady() - watch->since > settings()->timeout;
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
    AUTO_BUF struct buf seen = {0};
    AUTO_CLOSE int folder = -1;
    char memo[sizeof(struct host_key) + 8] = "";
    struct log **items = logs->all.items;
    for (size_t first = 0, end; first < logs->all.count; first = end) {
        for (end = first + 1; end < logs->all.count &&
                              host_equal(items[end]->process.host, items[first]->process.host);)
            end++;
        if (items[first]->local)
            continue;
        if (folder < 0) {
            TRY(folder = store_folder(&history->store, FOLDER_HOSTS));
            snprintf(memo, sizeof memo, "seen-%s", host_key_of(host_self()).text);
        }
        TRY(judge_host(history, folder, memo, items + first, items + end, &seen));
    }
    if (seen.length)
        store_put_file(&history->store, folder, memo, &seen);
    return 0;
}

/* `word` is " dead", or " dying" for one that has been killed and is still giving back its memory.
 */
static void note_end(const struct store *store, int logs, const char *id, uint64_t size,
                     const char *word)
{
    char tail[48];
    size_t length = MIN(size, sizeof tail);
    AUTO_CLOSE int fd = file_open_regular(logs, id, NULL);
    if (file_read_exact(fd, tail, length, size - length) == 0 &&
        memmem(tail, length, word, strlen(word)))
        return;
    AUTO_BUF struct buf record = {0};
    record_begin(&record, word + 1);
    record_put_number(&record, "seen", heartbeat_last_time(store, host_self()));
    record_end(&record);
    log_append(store, id, &record);
}

int liveness_report(const struct store *store, bool beat, struct host_report *report)
{
    struct host_key key = host_key_of(host_self());
    AUTO_STRINGS strings names = {0};
    int64_t now = clock_wall();
    *report = (struct host_report){.leads = report->leads};
    TRY(store_list(store, FOLDER_LOGS, &names));
    AUTO_CLOSE int logs = dir_open_at(store->root, FOLDER_LOGS);
    VEC_EACH (name, &names) {
        struct process process;
        struct stamp stamp;
        bool ours = str_starts(*name, key.text);
        report->others |= !ours;
        if (!ours || !writer_id_parse(*name, &process) || stamp_at(logs, *name, &stamp) < 0 ||
            !stamp.mode)
            continue;
        enum vitality vitality = process_vitality(&process);
        bool alive = vitality != PROCESS_DEAD;
        if (vitality != PROCESS_ALIVE)
            note_end(store, logs, *name, stamp.size, alive ? " dying" : " dead");
        report->logs++;
        report->alive += alive;
        report->signature += hash64(*name, strlen(*name)) + 2 * stamp.size + alive;
    }
    return beat ? heartbeat_write(store, now, &report->leads) : 0;
}

bool liveness_seems_running(struct history *history)
{
    AUTO_LOGS struct logs logs = {0};
    logs_load(history, &logs);
    VEC_EACH (each, &logs.all) {
        const struct log *log = *each;
        if (log_is_active(log) && (log->fate == FATE_ALIVE || log->idle < settings()->timeout ||
                                   clock_age(heartbeat_last_time(
                                       &history->store, log->process.host)) < settings()->timeout))
            return true;
    }
    return false;
}
