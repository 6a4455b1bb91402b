#include "store/log/writer_log.h"

#include "store/log/recent_saves.h"
#include "store/log/run_record.h"
#include "store/log/store_clock.h"
#include "store/object_stores.h"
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
    struct process owner; /* zeros, unless it is a proxy's */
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
static const struct writer_proxy *proxy;
static void (*close_listener)(const struct store *store);
static bool (*room_listener)(unsigned *idle, const char *dir);

static void note_error(struct writer_log *log, int result)
{
    if (result < 0 && !log->error)
        log->error = result;
}

static int open_log(struct writer_log *log, int flags)
{
    cleanup_close(&log->file);
    AUTO_CLOSE int logs = store_folder(&log->store, FOLDER_LOGS);
    log->file =
        logs < 0 ? logs : store_open_file(&log->store, logs, log->id.text, O_APPEND | flags);
    return MIN(log->file, 0);
}

static int append_records(struct writer_log *log, const struct buf *records, bool early)
{
    TRY(records->error);
    if (log->file < 0)
        TRY(open_log(log, 0));
    if (log->writer->torn)
        TRY(file_write_all(log->file, "\n", 1));
    int result = file_write_all(log->file, records->data, records->length);
    if (!log->store.disk.local)
        result = result < 0 ? result : file_flush(log->file);
    else if (early) /* without waiting, which would take a write error away from the fsync */
        sync_file_range(log->file, 0, 0, SYNC_FILE_RANGE_WRITE);
    if ((log->writer->torn = result < 0)) /* NFS would tell this descriptor again */
        close(TAKE(log->file, -1));
    return result;
}

static int start_log(struct writer_log *log)
{
    struct writer *writer = log->writer;
    AUTO_BUF struct buf records = {0};
    log->id = writer->id = proxy ? writer_id_of(proxy->process) : writer_id_new();
    writer->durable = writer->torn = false;
    recent_saves_forget();
    if (proxy)
        buf_puts(&records, proxy->launch);
    else
        run_record_put(&records);
    for (size_t i = 0; i < READS_KEPT; i++) {
        const char *path = reads[i] ? path_below(writer->dir, reads[i]) : NULL;
        if (path)
            event_put(&records,
                      &(struct event){++writer->events, EVENT_READ, EVENT_DONE, .path = path});
    }
    int result = open_log(log, O_CREAT | O_EXCL);
    if (result == 0)
        result = append_records(log, &records, false);
    if (result < 0)
        *writer->id.text = '\0';
    return result;
}

static struct writer *find_writer(const char *dir)
{
    struct writer *writer = writers;
    while (writer && (!str_equal(writer->dir, dir) ||
                      (proxy && !process_equal(&writer->owner, &proxy->process))))
        writer = writer->next;
    return writer;
}

static struct writer *find_or_add_writer(const char *dir)
{
    struct writer *known = find_writer(dir);
    if (known)
        return known;
    AUTO_FREE struct writer *writer = calloc(1, sizeof *writer);
    AUTO_FREE char *store = store_path_for(dir);
    if (!writer || !store || !(writer->dir = strdup(dir)))
        return NULL;
    writer->store = TAKE(store, NULL);
    writer->owner = proxy ? proxy->process : writer->owner;
    writer->next = writers;
    __atomic_store_n(&writers, writer, __ATOMIC_RELEASE);
    return TAKE(writer, NULL);
}

/* The log is gone if the store was deleted, or if another host took us for dead. */
static int find_or_start_log(struct writer_log *log, const char *dir)
{
    if (!(log->writer = find_or_add_writer(dir)))
        return -ENOMEM;
    log->id = log->writer->id;
    int result = *log->id.text ? open_log(log, 0) : -ENOENT;
    return result == -ENOENT ? start_log(log) : result;
}

static int open_store_and_log(struct writer_log *log, const char *dir)
{
    TRY(store_open(dir, true, &log->store));
    LOCKED(&lock);
    return find_or_start_log(log, dir);
}

struct writer_log writer_log_open(const char *dir)
{
    struct writer_log log = {.file = -1};
    settings_complain();
    if (writer_log_is_impossible_in(dir))
        return (struct writer_log){STORE_CLOSED, .file = -1, .error = -EMEDIUMTYPE};
    log.error = open_store_and_log(&log, dir);
    if (log.error == -ESTALE && log.store.disk.nfs) { /* another host has deleted the store */
        store_refresh(&log.store);
        store_close(&log.store);
        log.error = open_store_and_log(&log, dir);
    }
    log.unstarted = log.error && log.writer;
    if (log.error)
        log.id = writer_id_new();
    return log;
}

void writer_log_close(struct writer_log *log)
{
    const char *dir = log->store.dir_path ? log->store.dir_path : "";
    if (log->error && log->error != -EMEDIUMTYPE) /* which has been said */
        notice_once(dir, "saves in '%s' stay atomic and durable, but history misses some: %s", dir,
                    store_strerror(log->error));
    else if (!log->error && close_listener)
        close_listener(&log->store);
    cache_handover_send(&log->store, &log->handover);
    cleanup_close(&log->file);
    store_close(&log->store);
}

/* Now, by this writer's clock, which from here on is later than `latest`. */
static int64_t time_after(struct writer_log *log, int64_t latest)
{
    int64_t wall = clock_wall();
    LOCKED(&lock);
    log->writer->clock_lead = MAX(log->writer->clock_lead, latest + 1 - wall);
    return wall + log->writer->clock_lead;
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
    event->began = proxy ? proxy->began : time_after(log, store_clock_read(&log->store));
}

static void note_time(struct writer_log *log, struct event *event)
{
    /* An announcement has the time at which the program took its change for done. */
    bool over = event->state >= EVENT_DONE || (event->flags & EVENT_SPOOLED);
    if (proxy) {
        event->flags |= EVENT_DRAINED;
        event->ended = proxy->ended;
        event->time = proxy->time;
        return;
    }
    event->ended = over                         ? time_after(log, store_clock_read(&log->store))
                   : event->state == EVENT_OPEN ? event->began
                                                : time_after(log, 0);
    if (over)
        store_clock_write(&log->store, event->ended);
    event->time = clock_wall();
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
    note_time(log, event);
    AUTO_BUF struct buf record = {0};
    event_put(&record, event);
    /* An intent that is written by the time of the data's fsync shares the filesystem's commit. */
    bool early =
        state == EVENT_INTENT && event->kind == EVENT_SAVE && !(event->flags & EVENT_BACKGROUND);
    int result;
    unsigned idle = 0;
    do {
        LOCKED(&lock);
        result = append_records(log, &record, early);
    } while (writer_log_made_room(log, event, result, &idle));
    note_error(log, result);
    if (state == EVENT_DONE && event->kind == EVENT_SAVE && !log->error)
        recent_saves_add(event);
}

static bool is_durable(const struct writer_log *log)
{
    return __atomic_load_n(&log->writer->durable, __ATOMIC_RELAXED);
}

static int sync_all(struct writer_log *log)
{
    enum sync_reach reach = log->store.disk.reach;
    TRY(file_sync(log->file));
    if (TAKE(log->loose_dirty, false) && reach < SYNC_REACHES_NAMES)
        TRY(dir_sync_at(log->store.root, FOLDER_LOOSE));
    if (TAKE(log->held_dirty, false) && reach < SYNC_REACHES_EARLIER)
        TRY(dir_sync_at(log->store.root, FOLDER_HELD));
    if (!is_durable(log)) {
        if (reach < SYNC_REACHES_NAMES)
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

void writer_log_sync_before_naming(struct writer_log *log)
{
    if (log->error)
        return;
    /* The order in which one filesystem writes says nothing of another. */
    struct stat dir, root;
    bool together =
        !settings()->store || (fstat(log->store.dir, &dir) == 0 &&
                               fstat(log->store.root, &root) == 0 && dir.st_dev == root.st_dev);
    bool in_order = together && (log->store.disk.reach == SYNC_REACHES_EARLIER ||
                                 (is_durable(log) && !log->held_dirty));
    note_error(log, settings()->background && in_order ? file_write_out(log->file) : sync_all(log));
    log->held_dirty = false;
}

void writer_log_sync_once(struct writer_log *log)
{
    if (!log->error && !is_durable(log))
        writer_log_sync(log);
}

void writer_log_act_for(const struct writer_proxy *new_proxy)
{
    proxy = new_proxy;
}

int writer_log_take_over(const char *dir, const char *id, uint64_t last)
{
    LOCKED(&lock);
    struct writer *writer = find_or_add_writer(dir);
    if (!writer)
        return -ENOMEM;
    snprintf(writer->id.text, sizeof writer->id.text, "%s", id);
    writer->events = last;
    writer->torn = true;
    return 0;
}

bool writer_log_goes_on_with(const char *dir, const char *id)
{
    LOCKED(&lock);
    const struct writer *writer = find_writer(dir);
    return writer && str_equal(writer->id.text, id);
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

void writer_log_each(void (*visit)(const struct store *store, const char *id, uint64_t events))
{
    LOCKED(&lock);
    for (const struct writer *writer = writers; writer; writer = writer->next) {
        AUTO_STORE struct store store = STORE_CLOSED;
        if (*writer->id.text && store_open(writer->dir, false, &store) == 0)
            visit(&store, writer->id.text, __atomic_load_n(&writer->events, __ATOMIC_RELAXED));
    }
}

bool writer_log_is_impossible_in(const char *dir)
{
    return !writer_log_exists_in(dir) && object_store_holds(dir);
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
