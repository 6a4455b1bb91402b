#include "store/log/writer_log.h"

#include "store/log/recent_saves.h"
#include "store/log/run_record.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "sys/disk.h"
#include "sys/locked.h"
#include "sys/path.h"

#include <stdio.h>

#define READS_KEPT 16

struct writer {
    struct writer *next;
    char *dir, *store;
    struct writer_id id;
    uint64_t events;
    int64_t clock_lead; /* how far the store's clock is ahead of this host's */
    bool durable;       /* the log's own name is */
    bool torn;          /* the last append may have stopped in mid-line */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct writer *writers;
static char *reads[READS_KEPT];
static size_t read_count;
static int failures;
static void (*close_listener)(const struct store *store);
static bool (*room_listener)(unsigned *idle, const char *dir);

static void note_error(struct writer_log *log, int result)
{
    if (result < 0 && !log->error)
        log->error = result;
}

static int open_log(const struct writer_log *log, int flags)
{
    AUTO_CLOSE int logs = store_folder(&log->store, FOLDER_LOGS);
    TRY(logs);
    return store_open_file(&log->store, logs, log->id.text, O_APPEND | flags);
}

static int append_records(struct writer_log *log, const struct buf *records, int flags, bool early)
{
    TRY(records->error);
    AUTO_CLOSE int fd = open_log(log, flags);
    TRY(fd);
    if (log->writer->torn)
        TRY(file_write_all(fd, "\n", 1));
    int result = file_write_all(fd, records->data, records->length);
    if (early) /* without waiting, which would take a write error away from the fsync */
        sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    result = result < 0 ? result : file_close_written(&fd);
    log->writer->torn = result < 0;
    return result;
}

static int start_log(struct writer_log *log)
{
    struct writer *writer = log->writer;
    AUTO_BUF struct buf records = {0};
    log->id = writer->id = writer_id_new();
    writer->durable = writer->torn = false;
    recent_saves_forget();
    run_record_put(&records);
    for (size_t i = 0; i < READS_KEPT; i++) {
        const char *path = reads[i] ? path_below(writer->dir, reads[i]) : NULL;
        if (path)
            event_put(&records,
                      &(struct event){++writer->events, EVENT_READ, EVENT_DONE, .path = path});
    }
    int result = append_records(log, &records, O_CREAT | O_EXCL, false);
    if (result < 0)
        *writer->id.text = '\0';
    return result;
}

static struct writer *find_writer(const char *dir)
{
    struct writer *writer = writers;
    while (writer && !str_equal(writer->dir, dir))
        writer = writer->next;
    return writer;
}

/* The log is gone if the store was deleted, or if another host took us for dead. */
static int find_or_start_log(struct writer_log *log, const char *dir)
{
    if (!(log->writer = find_writer(dir))) {
        AUTO_FREE struct writer *writer = calloc(1, sizeof *writer);
        AUTO_FREE char *store = strdup(log->store.path);
        if (!writer || !store || !(writer->dir = strdup(dir)))
            return -ENOMEM;
        writer->store = TAKE(store, NULL);
        writer->next = writers;
        log->writer = TAKE(writer, NULL);
        __atomic_store_n(&writers, log->writer, __ATOMIC_RELEASE);
    }
    log->id = log->writer->id;
    char file[sizeof FOLDER_LOGS + sizeof log->id];
    snprintf(file, sizeof file, FOLDER_LOGS "/%s", log->id.text);
    struct stamp stamp = {0};
    if (*log->id.text)
        TRY(stamp_at(log->store.root, file, &stamp));
    return stamp.mode ? 0 : start_log(log);
}

struct writer_log writer_log_open(const char *dir)
{
    struct writer_log log = {0};
    settings_complain();
    log.error = store_open(dir, true, &log.store);
    pthread_mutex_lock(&lock);
    if (!log.error)
        log.error = find_or_start_log(&log, dir);
    pthread_mutex_unlock(&lock);
    log.unstarted = log.error && log.writer;
    if (log.error)
        log.id = writer_id_new();
    return log;
}

void writer_log_close(struct writer_log *log)
{
    const char *dir = log->store.dir_path ? log->store.dir_path : "";
    if (log->error)
        notice_once(dir, "saves in '%s' stay atomic and durable, but history misses some: %s", dir,
                    store_strerror(log->error));
    else if (close_listener)
        close_listener(&log->store);
    store_close(&log->store);
}

/* Hosts' clocks differ. Each writer keeps its own at least as late as the last time written to the
 * clock file, so that a save that waited for another one sorts after it. */
static int64_t store_clock(struct writer_log *log, bool publish)
{
    AUTO_BUF struct buf seen = {0}, text = {0};
    struct record record;
    file_load_at(log->store.root, FILE_CLOCK, 256, &seen);
    struct record_reader reader = {.text = seen.data, .length = seen.length};
    int64_t latest = record_next(&reader, &record) ? record_number(&record, "time") : 0;
    int64_t wall = clock_wall();
    pthread_mutex_lock(&lock);
    log->writer->clock_lead = MAX(log->writer->clock_lead, latest + 1 - wall);
    int64_t now = wall + log->writer->clock_lead;
    pthread_mutex_unlock(&lock);
    if (publish) {
        record_begin(&text, "clock");
        record_put_number(&text, "time", now);
        record_end(&text);
        store_put_shared(&log->store, log->store.root, FILE_CLOCK, &text, 0);
    }
    return now;
}

/* Nothing is given up for the record of a save that is lost anyway, or of a deletion. */
bool writer_log_made_room(const struct writer_log *log, const struct event *event, int error,
                          unsigned *idle)
{
    return error_is_no_room(error) && room_listener && event->kind == EVENT_SAVE &&
           event->state <= EVENT_DONE && room_listener(idle, log->store.dir_path);
}

static void start_once_there_is_room(struct writer_log *log, const struct event *event)
{
    for (unsigned idle = 0;
         log->unstarted && writer_log_made_room(log, event, log->error, &idle);) {
        LOCKED(&lock);
        log->error = find_or_start_log(log, log->writer->dir);
    }
    log->unstarted = false;
}

void writer_log_begin(struct writer_log *log, struct event *event)
{
    if (settings()->background)
        event->flags |= EVENT_BACKGROUND;
    start_once_there_is_room(log, event);
    if (log->error || event->number)
        return;
    event->number = __atomic_add_fetch(&log->writer->events, 1, __ATOMIC_RELAXED);
    event->began = store_clock(log, false);
}

void writer_log_add(struct writer_log *log, struct event *event, enum event_state state)
{
    event->state = state;
    if (state == EVENT_FAILED)
        writer_log_count_failures(1);
    /* How an event ended is worth a try even after an error: left open, it holds up its set. */
    if (!log->writer || (log->error && (state < EVENT_DONE || !event->number)))
        return;
    writer_log_begin(log, event);
    event->ended = state == EVENT_OPEN ? event->began : store_clock(log, state >= EVENT_DONE);
    event->time = clock_wall();
    AUTO_BUF struct buf record = {0};
    event_put(&record, event);
    /* An intent that is written by the time of the data's fsync shares the filesystem's commit. */
    bool early =
        state == EVENT_INTENT && event->kind == EVENT_SAVE && !(event->flags & EVENT_BACKGROUND);
    int result;
    unsigned idle = 0;
    do {
        LOCKED(&lock);
        result = append_records(log, &record, 0, early);
    } while (writer_log_made_room(log, event, result, &idle));
    note_error(log, result);
    if (state == EVENT_DONE && event->kind == EVENT_SAVE && !log->error)
        recent_saves_add(event);
}

static int sync_all(struct writer_log *log)
{
    AUTO_CLOSE int file = open_log(log, 0);
    TRY(file);
    TRY(file_sync(file));
    if (TAKE(log->loose_dirty, false))
        TRY(dir_sync_at(log->store.root, FOLDER_LOOSE));
    if (TAKE(log->held_dirty, false))
        TRY(dir_sync_at(log->store.root, FOLDER_HELD));
    if (!__atomic_load_n(&log->writer->durable, __ATOMIC_RELAXED)) {
        TRY(dir_sync_at(log->store.root, FOLDER_LOGS));
        TRY(store_sync_parents(&log->store));
        __atomic_store_n(&log->writer->durable, true, __ATOMIC_RELAXED);
    }
    return 0;
}

void writer_log_sync(struct writer_log *log)
{
    if (!log->error)
        note_error(log, sync_all(log));
}

void writer_log_listen(void (*listener)(const struct store *store))
{
    close_listener = listener;
}

void writer_log_listen_for_room(bool (*listener)(unsigned *idle, const char *dir))
{
    room_listener = listener;
}

bool writer_log_exists_in(const char *dir)
{
    LOCKED(&lock);
    return find_writer(dir) != NULL;
}

bool writer_log_has_read_in(const char *dir)
{
    LOCKED(&lock);
    for (size_t i = 0; i < READS_KEPT; i++)
        if (reads[i] && path_below(dir, reads[i]))
            return true;
    return false;
}

void writer_log_note_read(const char *path)
{
    char *copy = strdup(path);
    LOCKED(&lock);
    free(reads[read_count % READS_KEPT]);
    reads[read_count++ % READS_KEPT] = copy;
}

void writer_log_count_failures(int change)
{
    __atomic_add_fetch(&failures, change, __ATOMIC_RELAXED);
}

/* Programs call _exit in signal handlers, so this neither locks nor allocates. */
void writer_log_at_exit(int status)
{
    char text[256];
    struct buf record = {text, .capacity = sizeof text};
    for (struct writer *writer = __atomic_load_n(&writers, __ATOMIC_ACQUIRE); writer;
         writer = writer->next) {
        buf_truncate(&record, 0);
        buf_puts(&record, writer->torn ? "\n" : "");
        record_begin(&record, "exit");
        record_put_number(&record, "status", status);
        record_put_number(&record, "time", clock_wall());
        record_put_number(&record, "failures", __atomic_load_n(&failures, __ATOMIC_RELAXED) > 0);
        record_end(&record);
        AUTO_CLOSE int root = dir_open_at(AT_FDCWD, writer->store);
        AUTO_CLOSE int logs = dir_open_at(root, FOLDER_LOGS);
        AUTO_CLOSE int file =
            file_open_at(logs, writer->id.text, O_WRONLY | O_APPEND | O_NOFOLLOW, 0);
        file_write_all(file, record.data, record.length);
    }
}

void writer_log_after_fork(void)
{
    /* Another thread may have been changing these, so they are dropped, not freed. */
    if (pthread_mutex_trylock(&lock) != 0)
        memset(reads, 0, sizeof reads);
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    writers = NULL;
    failures = 0;
    recent_saves_after_fork();
}
