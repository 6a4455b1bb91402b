#include "spool/announcements.h"

#include "spool/markers.h"
#include "store/log/log_append.h"
#include "sys/path.h"

/* Only a file that history is to have can be missed from a checkpoint. */
static struct event event_of(const struct spool_entry *entry)
{
    bool recorded = entry->flags & SPOOLED_RECORDED;
    return (struct event){.number = entry->event,
                          .kind = recorded || entry->kind == SPOOL_SAVE ? EVENT_SAVE : EVENT_DELETE,
                          .flags = EVENT_SPOOLED | (spool_entry_is_major(entry) ? 0 : EVENT_MINOR) |
                                   (recorded ? 0 : EVENT_UNNAMED),
                          .began = entry->began,
                          .ended = entry->ended,
                          .time = entry->time,
                          .path = path_below(entry->dir, spool_entry_target(entry)),
                          .before = entry->before,
                          .after = {.size = entry->after.size,
                                    .mtime = entry->after.mtime,
                                    .mode = entry->after.mode}};
}

int announcement_make(struct writer_log *log, struct spool_entry *entry, struct arena *arena)
{
    AUTO_FREE char *staged = entry->kind == SPOOL_SAVE ? spool_entry_staged(entry) : NULL;
    if (!entry->log || !str_equal(entry->log, log->id.text))
        entry->event = 0;
    struct event event = event_of(entry);
    event.staged = staged ? path_base(staged) : NULL;
    writer_log_begin(log, &event);
    event.flags &= ~EVENT_BACKGROUND;
    writer_log_add(log, &event, EVENT_OPEN);
    /* After a power cut, the log is how any process here finds the spool. */
    writer_log_sync_once(log);
    TRY(log->error);
    if (!(entry->log = arena_text(arena, log->id.text)))
        return -ENOMEM;
    entry->event = event.number;
    entry->began = event.began;
    entry->ended = event.ended;
    entry->time = event.time;
    return marker_make(&log->store, entry);
}

int announcement_end(const struct store *store, const struct spool_entry *entry,
                     enum event_state state)
{
    AUTO_BUF struct buf record = {0};
    struct event event = event_of(entry);
    if (!entry->event)
        return 0;
    event.state = event.flags & EVENT_UNNAMED ? EVENT_CANCELLED : state;
    event_put(&record, &event);
    int result = log_append(store, entry->log, &record);
    TRY(result == -ENOENT ? 0 : result);
    marker_remove(store, entry);
    return 0;
}

int announcement_sync(const struct store *store, const struct spool_entry *entry)
{
    if (!store->disk.local) /* the close has sent it to the server */
        return 0;
    AUTO_FREE char *name = path_join(FOLDER_LOGS, entry->log);
    AUTO_CLOSE int fd = name ? file_open_regular(store->root, name, NULL) : -ENOMEM;
    return fd == -ENOENT ? 0 : fd < 0 ? fd : file_sync(fd);
}
