#include "fold/logs.h"

#include "fold/heartbeats.h"
#include "ledger/record_reading.h"
#include "ledger/record_writing.h"
#include "spool/markers.h"
#include "spool/writer_search.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "sys/nfs.h"

#define LAUNCH_MAX (64 * KIB)
#define LOG_MAX (1 * GIB)

static bool is_taken(const struct log *log, uint64_t number)
{
    VEC_EACH (range, &log->taken)
        if (range->first <= number && number <= range->last)
            return true;
    return false;
}

static int parse_taken(struct log *log, const char *text)
{
    while (*text >= '0' && *text <= '9') {
        struct number_range range = {.first = record_digits(&text, 10)};
        text += *text == '-';
        range.last = record_digits(&text, 10);
        text += *text == ',';
        TRY(VEC_PUSH(&log->taken, range));
    }
    return 0;
}

static void read_launch(struct log *log, const struct record *record)
{
    log->origin = origin_get(record);
    log->origin.writer = log->id;
    log->run = record_text(record, "run") ? record_text(record, "run") : log->id;
    log->ranks = (uint32_t)record_number(record, "ranks");
    log->rendezvous = record_text(record, "rendezvous");
    log->attempt = record_text(record, "attempt");
    log->node = record_text(record, "node");
    log->spool = record_text(record, "spool");
    log->spool_user = (uint32_t)record_number(record, "user");
    log->started = record_number(record, "started");
    log->root = (struct process){log->process.host, (uint32_t)record_number(record, "root"),
                                 record_number(record, "root_start")};
}

static void note_life(struct log *log, int64_t time)
{
    log->last_seen = MAX(log->last_seen, time ? time + log->clock_lead : 0);
}

/* Other processes add events after the writer's end, which must then be read again next time. */
static void note_event(struct log *log, const struct event *event, uint64_t end)
{
    bool by_other = event->flags & (EVENT_RESOLVED | EVENT_DRAINED | EVENT_SPOOLED);
    /* An exit says nothing of a checkpoint that was lost afterwards. */
    log->exited &= by_other && !((event->flags & EVENT_SPOOLED) && event->state == EVENT_FAILED);
    log->end_noted &= by_other;
    log->end = log->exited ? MIN(end, log->exit_offset) : end;
    if (log->death_offset && log->spool)
        log->end = MIN(log->end, log->death_offset);
    if (event->flags & EVENT_DRAINED)
        log->drained =
            event->state == EVENT_CANCELLED || event->state == EVENT_FAILED ? 0 : event->ended;
}

static int read_records(struct log *log, struct record_reader reader, uint64_t base,
                        int64_t *last_time)
{
    for (struct record record; record_next(&reader, &record);) {
        struct logged logged = {.log = log, .offset = base + record.offset};
        if (event_get(&record, &logged.event)) {
            note_event(log, &logged.event, base + reader.offset);
            *last_time = MAX(*last_time, logged.event.time);
            if (logged.event.time) {
                log->clock_lead = time_span(logged.event.time, logged.event.ended);
                note_life(log, logged.event.time);
            }
            if (!is_taken(log, logged.event.number))
                TRY(VEC_PUSH(&log->events, logged));
        } else if (str_equal(record.type, "exit")) {
            log->exited = true;
            log->exit_offset = logged.offset;
            log->status = (int)record_number(&record, "status");
            log->had_failures = record_number(&record, "failures");
            note_life(log, record_number(&record, "time"));
            log->end_noted = record_number(&record, "time");
        } else if (str_equal(record.type, "dead") || str_equal(record.type, "dying")) {
            log->fate = str_equal(record.type, "dead") ? FATE_DEAD : log->fate;
            log->death_offset = log->death_offset ? log->death_offset : logged.offset;
            if (!TAKE(log->end_noted, true))
                note_life(log, record_number(&record, "seen"));
        } else if (str_equal(record.type, "spool_lost")) {
            log->lost_events = record_number(&record, "events");
        } else if (str_equal(record.type, "launch")) {
            read_launch(log, &record);
        }
    }
    return 0;
}

static int compare_logged(const void *left, const void *right)
{
    const struct logged *a = left, *b = right;
    if (a->event.number != b->event.number)
        return a->event.number < b->event.number ? -1 : 1;
    return ORDER(a->offset, b->offset);
}

/* Of an event's records the last counts, and the first says where it starts. */
static void merge_records(struct log *log)
{
    size_t kept = 0;
    VEC_SORT(&log->events, compare_logged);
    VEC_EACH (logged, &log->events)
        if (kept && log->events.items[kept - 1].event.number == logged->event.number)
            log->events.items[kept - 1].event = logged->event;
        else
            log->events.items[kept++] = *logged;
    log->events.count = kept;
}

static int read_log(struct logs *logs, struct log *log, int fd, uint64_t offset)
{
    int64_t last_time = 0;
    if (offset) {
        size_t room = MIN(offset, LAUNCH_MAX);
        AUTO_FREE char *start = malloc(room);
        ssize_t length = start ? file_read_upto(fd, start, room, 0) : -ENOMEM;
        TRY(length);
        const char *end = memchr(start, '\n', length);
        struct record_reader reader = {.length = end ? end + 1 - start : 0};
        if (!(reader.text = arena_prefix(&logs->arena, start, reader.length)))
            return -ENOMEM;
        TRY(read_records(log, reader, 0, &last_time));
    }
    AUTO_BUF struct buf text = {0};
    TRY(file_load_fd(fd, offset, LOG_MAX, &text));
    struct record_reader reader = {.text = text.data, .length = text.length};
    TRY(arena_adopt(&logs->arena, TAKE(text.data, NULL)));
    log->end = offset;
    log->size = offset + reader.length;
    TRY(read_records(log, reader, offset, &last_time));
    merge_records(log);
    log->idle = last_time ? MAX(0, clock_age(last_time)) : INT64_MAX / 4;
    return 0;
}

enum fate fate_at_sight(const struct store *store, const struct process *process, struct host here)
{
    if (host_equal(process->host, here))
        return process_alive(process) ? FATE_ALIVE : FATE_DEAD;
    /* Only one kernel at a time has a local filesystem. */
    return process->host.boot != here.boot && store->disk.local ? FATE_DEAD : FATE_UNSURE;
}

bool log_spool_may_be_here(const struct log *log)
{
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    return log->spool && ((settings()->spool && str_equal(settings()->spool, log->spool)) ||
                          (log->origin.host && str_equal(log->origin.host, host)));
}

static int read_log_again(struct logs *logs, struct log *log, int fd)
{
    log->events.count = 0;
    log->exited = log->end_noted = false;
    log->death_offset = log->drained = 0;
    return read_log(logs, log, fd, log->start);
}

int logs_read_again(const struct store *store, struct logs *logs, struct log *log)
{
    AUTO_CLOSE int folder = nfs_open_folder(store->root, FOLDER_LOGS);
    AUTO_CLOSE int fd = folder < 0 ? folder : file_open_regular(folder, log->id, NULL);
    TRY(fd);
    return read_log_again(logs, log, fd);
}

/* The time of the first one that is open and not known to be lost, or INT64_MAX. */
static int64_t first_announcement(const struct log *log)
{
    int64_t first = INT64_MAX;
    VEC_EACH (logged, &log->events)
        if (event_is_open_announcement(&logged->event) && !logged_is_declared_lost(logged))
            first = MIN(first, logged->event.time);
    return first;
}

/* A container that has started anew is another host with the same spool. The drain may have ended
 * between the read of the log and the look at the spool. */
static int judge_spool(struct logs *logs, struct log *log, int fd, bool seen_dead)
{
    log->ended = log->fate == FATE_DEAD;
    int64_t first = first_announcement(log);
    bool doubtful = log->ended || (log->fate == FATE_UNSURE && first < INT64_MAX);
    enum spool_finding found =
        doubtful && log_spool_may_be_here(log)
            ? writer_search(log->spool, &log->process, log->local ? first : 0)
            : SPOOL_UNREACHED;
    log->spool_here = found == SPOOL_HAS_ENTRIES;
    if (log->ended && !log->spool_here)
        TRY(read_log_again(logs, log, fd));
    /* A kill can come between an announcement and its entry. */
    log->spooled =
        log->spool_here || (found == SPOOL_UNREACHED && first_announcement(log) < INT64_MAX);
    if (log->spool_here)
        log->fate = FATE_ALIVE;
    else if (log->spooled && log->ended && !seen_dead) /* its host may not be */
        log->fate = FATE_UNSURE;
    return 0;
}

static int load_log(struct history *history, struct logs *logs, int folder, const char *name,
                    struct host here)
{
    struct process process;
    if (writer_id_parse(name, &process) != strlen(name))
        return 0;
    struct log *log = arena_alloc(&logs->arena, sizeof *log);
    if (!log || !(log->run = log->origin.writer = log->id = arena_text(&logs->arena, name)))
        return -ENOMEM;
    log->process = process;
    log->origin.dirty = -1;
    log->local = host_equal(process.host, here);
    /* Before the read, so that a dead writer's log is known to be whole. */
    log->fate = fate_at_sight(&history->store, &process, here);
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(folder, name, &status);
    if (fd == -ESTALE) { /* another host may have retired it, but only its name can prove that */
        nfs_refresh_name(folder, name);
        fd = file_open_regular(folder, name, &status);
    }
    if (fd == -ENOENT || fd == -EINVAL || fd == -ELOOP)
        return 0;
    TRY(fd);
    TRY(VEC_PUSH(&logs->all, log));
    TRY(map_put(&logs->by_id, log->id, log));
    const struct log_cursor *cursor = map_get(&history->cursors, name);
    log->mtime = nanoseconds(status.st_mtim);
    log->is_new = !cursor;
    log->is_mine = status.st_uid == geteuid() || geteuid() == 0;
    if (cursor)
        TRY(parse_taken(log, cursor->taken));
    /* A power cut can take the end off a log whose events the ledger has. */
    log->start = cursor && cursor->offset <= (uint64_t)status.st_size ? cursor->offset : 0;
    bool seen_dead = log->fate == FATE_DEAD;
    TRY(read_log(logs, log, fd, log->start));
    return log->spool ? judge_spool(logs, log, fd, seen_dead) : 0;
}

/* The logs of one host are neighbours. */
static void note_heartbeats(const struct store *store, struct logs *logs)
{
    const struct log *last = NULL;
    int64_t time = 0;
    VEC_EACH (log, &logs->all) {
        if ((*log)->fate == FATE_ALIVE || (*log)->end_noted)
            continue;
        if (!last || !host_equal(last->process.host, (*log)->process.host))
            time = heartbeat_read(store, (*log)->process.host).time;
        last = *log;
        note_life(*log, time);
    }
}

/* A power cut can take markers with it, and a save that a kill has cut short never had one. */
static bool may_be_spooling(const struct store *store, const strings *names)
{
    struct marker marker;
    struct process writer;
    struct host here = host_self();
    VEC_EACH (name, names)
        if (marker_parse(*name, &marker) ||
            (writer_id_parse(*name, &writer) && fate_at_sight(store, &writer, here) == FATE_DEAD))
            return true;
    return false;
}

static int load_logs(struct history *history, struct logs *logs, bool if_spooling)
{
    AUTO_STRINGS strings names = {0};
    logs_free(logs);
    TRY(store_list(&history->store, FOLDER_LOGS, &names));
    if (!names.count || (if_spooling && !may_be_spooling(&history->store, &names)))
        return 0;
    AUTO_CLOSE int folder = nfs_open_folder(history->store.root, FOLDER_LOGS);
    TRY(folder);
    struct host here = host_self();
    VEC_EACH (name, &names)
        TRY(load_log(history, logs, folder, *name, here));
    note_heartbeats(&history->store, logs);
    return 0;
}

int logs_load(struct history *history, struct logs *logs)
{
    return load_logs(history, logs, false);
}

int logs_load_spooling(struct history *history, struct logs *logs)
{
    return load_logs(history, logs, true);
}

void logs_free(struct logs *logs)
{
    VEC_EACH (log, &logs->all) {
        VEC_FREE(&(*log)->events);
        VEC_FREE(&(*log)->taken);
    }
    VEC_FREE(&logs->all);
    map_free(&logs->by_id);
    arena_free(&logs->arena);
}

static int64_t order_of(const struct event *event)
{
    /* The two halves of a rename end in the opposite order. */
    return (event->flags & EVENT_MOVED) || event->state == EVENT_OPEN ||
                   (event->state == EVENT_FAILED && (event->flags & EVENT_RESOLVED))
               ? event->began
               : event->ended;
}

static int compare_events(const void *left, const void *right)
{
    const struct logged *a = *(struct logged *const *)left, *b = *(struct logged *const *)right;
    if (order_of(&a->event) != order_of(&b->event))
        return order_of(&a->event) < order_of(&b->event) ? -1 : 1;
    return a->log != b->log ? strcmp(a->log->id, b->log->id) : ORDER(a, b);
}

int logged_in_order(struct logs *logs, logged_list *list)
{
    EACH_LOGGED (logged, logs)
        TRY(VEC_PUSH(list, logged));
    VEC_SORT(list, compare_events);
    return 0;
}

bool event_is_inert(const struct event *event)
{
    return event->kind == EVENT_FOUND || event->kind == EVENT_READ ||
           event->state == EVENT_CANCELLED;
}

bool logs_need_tag(const struct logs *logs, const char *tag)
{
    struct process process;
    struct writer_id id = {{0}};
    size_t length = writer_id_parse(tag, &process);
    if (!length || length >= sizeof id.text || tag[length] != '.')
        return false;
    memcpy(id.text, tag, length);
    const struct log *log = map_get(&logs->by_id, id.text);
    const char *number = tag + length + 1;
    return log && !is_taken(log, record_digits(&number, 10));
}

static bool has_news_of(const struct store *store, const struct log *log, const char *path)
{
    AUTO_BUF struct buf text = {0};
    AUTO_CLOSE int folder = dir_open_at(store->root, FOLDER_LOGS);
    AUTO_CLOSE int fd = folder < 0 ? folder : file_open_regular(folder, log->id, NULL);
    struct event event;
    if (fd < 0 || file_load_fd(fd, log->end, LOG_MAX, &text) < 0)
        return false;
    struct record_reader reader = {.text = text.data, .length = text.length};
    for (struct record record; record_next(&reader, &record);)
        if (event_get(&record, &event) && str_equal(event.path, path) && !event_is_inert(&event) &&
            (event.state == EVENT_INTENT || event.state == EVENT_DONE))
            return true;
    return false;
}

bool logs_have_news_of(const struct store *store, const struct logs *logs, const char *path)
{
    VEC_EACH (log, &logs->all)
        if (log_is_active(*log) && has_news_of(store, *log, path))
            return true;
    return false;
}

void logged_take(struct logged *logged)
{
    logged->taken = logged->log->changed = true;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct number_range *a = left, *b = right;
    return ORDER(a->first, b->first);
}

static int stage_one_cursor(struct history *history, struct log *log)
{
    struct log_cursor cursor = {.offset = log->end};
    VEC_EACH (logged, &log->events)
        if (logged->taken)
            TRY(VEC_PUSH(&log->taken,
                         (struct number_range){logged->event.number, logged->event.number}));
        else
            cursor.offset = MIN(cursor.offset, logged->offset);
    VEC_SORT(&log->taken, compare_ranges);
    size_t kept = 0;
    VEC_EACH (range, &log->taken) {
        struct number_range *last = kept ? &log->taken.items[kept - 1] : NULL;
        if (last && range->first <= last->last + 1)
            last->last = MAX(last->last, range->last);
        else
            log->taken.items[kept++] = *range;
    }
    log->taken.count = kept;
    AUTO_BUF struct buf text = {0};
    VEC_EACH (range, &log->taken)
        buf_printf(&text, "%s%llu-%llu", text.length ? "," : "", (unsigned long long)range->first,
                   (unsigned long long)range->last);
    TRY(text.error);
    cursor.taken = buf_text(&text);
    return stage_cursor(history, log->id, &cursor);
}

int logs_stage_cursors(struct history *history, struct logs *logs)
{
    VEC_EACH (log, &logs->all)
        if ((*log)->changed || (*log)->is_new)
            TRY(stage_one_cursor(history, *log));
    return 0;
}

void logs_retire(struct history *history, const struct logs *logs)
{
    AUTO_CLOSE int folder =
        logs->all.count ? nfs_open_folder(history->store.root, FOLDER_LOGS) : -1;
    VEC_EACH (log, &logs->all) {
        bool spent = (*log)->fate == FATE_DEAD && !(*log)->awaited;
        VEC_EACH (logged, &(*log)->events)
            spent &= logged->taken;
        if (spent && (*log)->spool)
            markers_remove_of(&history->store, (*log)->id, INT64_MAX);
        if (spent)
            unlinkat(folder, (*log)->id, 0);
    }
}

bool logs_have_open(const struct logs *logs, const char *staged)
{
    EACH_LOGGED (logged, logs)
        if (logged->event.state < EVENT_DONE && logged->event.staged &&
            str_equal(logged->event.staged, staged))
            return true;
    return false;
}
