#include "upkeep/host_watch.h"

#include "fold/heartbeats.h"
#include "spool/markers.h"
#include "store/log/log_append.h"
#include "store/log/store_clock.h"
#include "store/settings.h"
#include "sys/locked.h"
#include "sys/nfs.h"

/* So many are looked at in a round, in turn, unless there has been a change lately: while a set may
 * be open, the moment of a death is evidence. */
#define WRITERS_A_ROUND 16
#define LATELY (5 * SECOND)
/* For a filesystem whose times are too coarse to show a second change. */
#define LIST_AGAIN_FOR (2 * SECOND)

void host_watch_start(struct host_watch *watch, const struct store *store)
{
    *watch = (struct host_watch){store, PTHREAD_MUTEX_INITIALIZER, .changed_at = clock_steady(),
                                 .beat_file = -1, .draining = settings()->spool};
}

static int64_t slowest_beat(void)
{
    return MIN(HEARTBEAT_SLOWEST, settings()->timeout / 6);
}

static int compare_writer(const void *name, const void *writer)
{
    return strcmp(name, ((const struct own_writer *)writer)->id.text);
}

static void list_writers(struct host_watch *watch)
{
    struct host_key key = host_key_of(host_self());
    AUTO_STRINGS strings names = {0};
    __typeof__(watch->writers) found = {0};
    if (store_list(watch->store, FOLDER_LOGS, &names) < 0)
        return;
    uint64_t listing = 0;
    watch->report.others = false;
    VEC_EACH (name, &names) {
        struct own_writer writer = {0};
        struct marker marker;
        /* A marker sorts straight after its log. */
        if (found.count && marker_parse(*name, &marker) &&
            str_starts(*name, VEC_LAST(&found)->id.text))
            VEC_LAST(&found)->spooled = true;
        if (writer_id_parse(*name, &writer.process) != strlen(*name) ||
            strlen(*name) >= sizeof writer.id.text)
            continue;
        listing += hash64(*name, strlen(*name));
        watch->report.others |= !str_starts(*name, key.text);
        if (!str_starts(*name, key.text))
            continue;
        memcpy(writer.id.text, *name, strlen(*name) + 1);
        const struct own_writer *known = VEC_SEARCH(&watch->writers, *name, compare_writer);
        if (!known)
            watch->changed_at = clock_steady();
        writer = known ? *known : writer;
        writer.spooled = false;
        VEC_PUSH(&found, writer);
    }
    free(watch->writers.items);
    watch->writers = found;
    /* A host that took this one for dead has removed its logs and its heartbeat. */
    if (TAKE(watch->listing, listing) != listing && watch->beat_file >= 0)
        close(TAKE(watch->beat_file, -1));
    watch->report.leads = !watch->report.others || heartbeat_leads(watch->store);
}

/* A dying writer has been killed, and is still giving back its memory. */
static void note_end(const struct host_watch *watch, int logs, const struct own_writer *writer)
{
    const struct store *store = watch->store;
    const char *word = writer->vitality == PROCESS_DYING ? " dying" : " dead";
    char tail[48];
    size_t length = MIN(writer->size, sizeof tail);
    AUTO_CLOSE int fd = file_open_regular(logs, writer->id.text, NULL);
    if (file_read_exact(fd, tail, length, writer->size - length) == 0 &&
        memmem(tail, length, word, strlen(word)))
        return;
    AUTO_BUF struct buf record = {0};
    record_begin(&record, word + 1);
    record_put_number(&record, "seen",
                      writer->seen ? writer->seen : heartbeat_read(store, host_self()).time);
    record_end(&record);
    if (log_append(store, writer->id.text, &record) == 0 && watch->report.others)
        store_clock_write(store, store_clock_read(store) + 1);
}

/* Returns whether it has changed. A death counts even if the log is out of reach, or the keeper
 * would wait for that writer for ever. It is then noted in a later round. */
static bool look_at(const struct host_watch *watch, int logs, struct own_writer *writer)
{
    struct stamp stamp;
    int64_t now = clock_wall();
    enum vitality vitality =
        writer->vitality == PROCESS_DEAD ? PROCESS_DEAD : process_vitality(&writer->process);
    bool changed = TAKE(writer->vitality, vitality) != vitality;
    if (vitality == PROCESS_ALIVE)
        writer->seen = now;
    if (stamp_at(logs, writer->id.text, &stamp) < 0)
        return changed;
    changed |= TAKE(writer->size, stamp.size) != stamp.size;
    if (TAKE(writer->noted, vitality) == vitality)
        return changed;
    if (stamp.mode)
        note_end(watch, logs, writer);
    if (stamp_at(logs, writer->id.text, &stamp) == 0)
        writer->size = stamp.size;
    return true;
}

/* Each writer sets the store's clock when it has saved. */
static bool read_clock(struct host_watch *watch)
{
    int64_t clock = store_clock_read(watch->store);
    watch->clock_read_at = clock_steady();
    return TAKE(watch->clock, clock) != clock;
}

static bool listing_may_be_old(struct host_watch *watch)
{
    const struct store *store = watch->store;
    int64_t now = clock_steady();
    struct stamp logs;
    stamp_at(store->root, FOLDER_LOGS, &logs);
    bool changed = !stamp_unchanged(&logs, &watch->logs);
    watch->logs = logs;
    if (changed)
        watch->logs_changed_at = now;
    if (watch->report.leads &&
        (store->disk.local ? watch->report.others : now - watch->clock_read_at >= slowest_beat()))
        changed |= read_clock(watch);
    return changed || (!store->disk.nfs && now - watch->logs_changed_at < LIST_AGAIN_FOR);
}

static void sum_up(struct host_watch *watch)
{
    struct host_report *report = &watch->report;
    report->signature = report->alive = report->logs = 0;
    report->spooled = false;
    VEC_EACH (writer, &watch->writers) {
        bool alive = writer->vitality != PROCESS_DEAD || (writer->spooled && watch->draining);
        report->spooled |= writer->spooled;
        report->logs++;
        report->alive += alive;
        report->signature +=
            hash64(writer->id.text, strlen(writer->id.text)) + 2 * writer->size + alive;
    }
    report->news = report->others && report->leads ? watch->listing + (uint64_t)watch->clock : 0;
}

static void look_around(struct host_watch *watch, bool thorough)
{
    bool listed =
             listing_may_be_old(watch) || thorough || !watch->report.alive || watch->report.spooled,
         changed = false;
    if (listed)
        list_writers(watch);
    size_t count = watch->writers.count;
    AUTO_CLOSE int logs = count ? nfs_open_folder(watch->store->root, FOLDER_LOGS) : -1;
    thorough |= clock_steady() - watch->changed_at < LATELY;
    for (size_t i = 0; i < count && (thorough || changed || i < WRITERS_A_ROUND); i++)
        changed |= look_at(watch, logs, &watch->writers.items[watch->next++ % count]);
    if (changed)
        watch->changed_at = clock_steady();
    if (changed && watch->report.others && !listed) /* the leader may have gone */
        list_writers(watch);
    sum_up(watch);
}

void host_watch_note_drain(struct host_watch *watch, bool draining)
{
    LOCKED(&watch->lock);
    watch->draining = draining;
}

struct host_report host_watch_look(struct host_watch *watch, bool thorough)
{
    LOCKED(&watch->lock);
    look_around(watch, thorough);
    return watch->report;
}

struct host_report host_watch_read_news(struct host_watch *watch)
{
    LOCKED(&watch->lock);
    if (watch->report.others && watch->report.leads)
        read_clock(watch);
    sum_up(watch);
    return watch->report;
}

/* On a shared filesystem, the beats slow down as the last save recedes. */
static int64_t beat_interval(const struct host_watch *watch, int64_t now)
{
    int64_t quiet = watch->store->disk.local ? 0 : (now - watch->changed_at) / 2;
    return MIN(MAX(quiet - quiet % SECOND, SECOND), slowest_beat());
}

void host_watch_beat(struct host_watch *watch, bool anyway)
{
    LOCKED(&watch->lock);
    int64_t now = clock_steady(), time = clock_wall();
    look_around(watch, false);
    int64_t interval = beat_interval(watch, now);
    if (!anyway && now < MIN(watch->beat_due, watch->beat_at + interval))
        return;
    if (now > watch->beat_due + SECOND && watch->beat_file >= 0) /* it may have been removed */
        close(TAKE(watch->beat_file, -1));
    heartbeat_write(watch->store, (struct heartbeat){time, interval}, &watch->beat_file);
    if (!watch->report.alive && watch->beat_file >= 0) /* people may delete the directory now */
        close(TAKE(watch->beat_file, -1));
    watch->beat_at = now;
    watch->beat_due = now + interval;
}

void host_watch_end(struct host_watch *watch, bool remove)
{
    pthread_mutex_lock(&watch->lock);
    cleanup_close(&watch->beat_file);
    if (remove)
        heartbeat_end(watch->store, watch->report.alive);
}
