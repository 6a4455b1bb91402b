#include "save/event_batch.h"

#include "save/commit.h"
#include "save/room/lost_writes.h"
#include "store/log/event_contents.h"
#include "store/log/recent_saves.h"

struct event_batch event_batch_open(const char *dir)
{
    return (struct event_batch){.log = writer_log_open(dir)};
}

void event_batch_close(struct event_batch *batch)
{
    writer_log_close(&batch->log);
    VEC_FREE(&batch->events);
    strings_free(&batch->texts);
}

static const char *keep_text(struct event_batch *batch, const char *text)
{
    return strings_add(&batch->texts, text) == 0 ? *VEC_LAST(&batch->texts) : NULL;
}

static struct event *add_event(struct event_batch *batch, enum event_kind kind, const char *path,
                               unsigned flags)
{
    struct event event = {.kind = kind, .path = keep_text(batch, path), .flags = flags};
    if (!event.path || VEC_PUSH(&batch->events, event) < 0) {
        batch->log.error = -ENOMEM;
        return NULL;
    }
    writer_log_begin(&batch->log, VEC_LAST(&batch->events));
    event_contents_hold_before(&batch->log, VEC_LAST(&batch->events));
    return VEC_LAST(&batch->events);
}

void event_batch_delete(struct event_batch *batch, const char *path, unsigned flags)
{
    struct event *event = add_event(batch, EVENT_DELETE, path, flags);
    if (event)
        writer_log_add(&batch->log, event, EVENT_INTENT);
}

void event_batch_folder(struct event_batch *batch, const char *path)
{
    struct event *event = add_event(batch, EVENT_FOLDER, path, 0);
    if (event)
        writer_log_add(&batch->log, event, EVENT_INTENT);
}

void event_batch_symlink(struct event_batch *batch, const char *path, const char *target)
{
    struct event *event = add_event(batch, EVENT_SYMLINK, path, EVENT_MINOR);
    if (event && (event->link = keep_text(batch, target)))
        writer_log_add(&batch->log, event, EVENT_INTENT);
}

void event_batch_save(struct event_batch *batch, const char *path, unsigned flags, int fd,
                      const char *file)
{
    struct event unlogged = {0}, *event = add_event(batch, EVENT_SAVE, path, flags);
    struct stamp stamp;
    if (event && stamp_at(AT_FDCWD, file, &stamp) == 0 && recent_saves_find(&stamp, &event->hash))
        event->flags |= EVENT_HASHED;
    if (event)
        commit_record(&batch->log, event, fd, file);
    int result = lost_writes_redo_closed(file, fd, commit_sync_data(event ? event : &unlogged, fd));
    batch->error = batch->error ? batch->error : result;
}

void event_batch_sync(struct event_batch *batch)
{
    writer_log_sync_before_naming(&batch->log);
}

int event_batch_end(struct event_batch *batch, int result)
{
    VEC_EACH (event, &batch->events) {
        bool failed = batch->error && event->kind == EVENT_SAVE;
        writer_log_add(&batch->log, event,
                       result == 0 ? EVENT_DONE
                       : failed    ? EVENT_FAILED
                                   : EVENT_CANCELLED);
    }
    return result;
}

int event_batch_commit(struct event_batch *batch, const char *path, struct program_call call)
{
    if (batch->error)
        return event_batch_end(batch, commit_report_unsynced(path, batch->error));
    event_batch_sync(batch);
    int result = program_call_make(call);
    if (result == 0 && path && batch->events.count && batch->log.store.dir_path)
        commit_sync_name(batch->events.items, batch->log.store.dir_path, path);
    return event_batch_end(batch, result);
}
