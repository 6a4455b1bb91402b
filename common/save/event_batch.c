#include "save/event_batch.h"

#include "store/log/recent_saves.h"

struct batch batch_open(const char *dir)
{
    return (struct batch){.journal = journal_open(dir)};
}

void batch_close(struct batch *batch)
{
    journal_close(&batch->journal);
    VEC_FREE(&batch->events);
    strings_free(&batch->texts);
}

static const char *keep_text(struct batch *batch, const char *text)
{
    return strings_add(&batch->texts, text) == 0 ? *VEC_LAST(&batch->texts) : NULL;
}

static struct event *add(struct batch *batch, enum event_kind kind, const char *path,
                         unsigned flags)
{
    struct event event = {.kind = kind, .path = keep_text(batch, path), .flags = flags};
    if (!event.path || VEC_PUSH(&batch->events, event) < 0) {
        batch->journal.error = -ENOMEM;
        return NULL;
    }
    journal_begin(&batch->journal, VEC_LAST(&batch->events));
    journal_hold(&batch->journal, VEC_LAST(&batch->events));
    return VEC_LAST(&batch->events);
}

void batch_delete(struct batch *batch, const char *path, unsigned flags)
{
    struct event *event = add(batch, EVENT_DELETE, path, flags);
    if (event)
        journal_log(&batch->journal, event, EVENT_INTENT);
}

void batch_folder(struct batch *batch, const char *path)
{
    struct event *event = add(batch, EVENT_FOLDER, path, 0);
    if (event)
        journal_log(&batch->journal, event, EVENT_INTENT);
}

void batch_symlink(struct batch *batch, const char *path, const char *target)
{
    struct event *event = add(batch, EVENT_SYMLINK, path, EVENT_MINOR);
    if (event && (event->link = keep_text(batch, target)))
        journal_log(&batch->journal, event, EVENT_INTENT);
}

void batch_save(struct batch *batch, const char *path, unsigned flags, int fd, const char *file)
{
    struct event unlogged = {0}, *event = add(batch, EVENT_SAVE, path, flags);
    struct stamp stamp;
    if (event && stamp_at(AT_FDCWD, file, &stamp) == 0 && memory_find(&stamp, &event->hash))
        event->flags |= EVENT_HASHED;
    if (event)
        commit_record(&batch->journal, event, fd, file);
    int result = commit_sync_data(event ? event : &unlogged, fd);
    batch->error = batch->error ? batch->error : result;
}

void batch_sync(struct batch *batch)
{
    journal_sync(&batch->journal);
}

int batch_end(struct batch *batch, const char *path, int result)
{
    if (result == 0 && path && batch->events.count && batch->journal.store.dir_path)
        commit_sync_name(batch->events.items, batch->journal.store.dir_path, path);
    VEC_EACH (event, &batch->events)
        journal_log(&batch->journal, event,
                    result == 0                                 ? EVENT_DONE
                    : batch->error && event->kind == EVENT_SAVE ? EVENT_FAILED
                                                                : EVENT_CANCELLED);
    return result;
}
