#include "store/log/event_contents.h"

#include "store/log/recent_saves.h"
#include "sys/disk.h"
#include "sys/notice.h"

#include <stdio.h>

static int take_into(struct writer_log *log, const struct event *event, struct file_intake *intake,
                     const char *folder, const char *name)
{
    int result;
    unsigned idle = 0;
    do {
        AUTO_CLOSE int fd = store_folder(&log->store, folder);
        result = fd < 0 ? fd : file_intake_add(&log->store, intake, fd, name);
    } while (!intake->link_only && writer_log_made_room(log, event, result, &idle));
    return result;
}

void event_contents_keep(struct writer_log *log, const struct event *event,
                         struct file_intake *intake)
{
    if (log->error)
        return;
    struct event_tag tag = event_tag(log->id.text, event->number);
    intake->path = event->path;
    intake->handover =
        log->store.disk.nfs && !(event->flags & EVENT_IN_PLACE) ? &log->handover : NULL;
    cache_handover_send(&log->store, &log->handover); /* that of a batch's earlier file */
    int result =
        take_into(log, event, intake, FOLDER_LOOSE, store_loose_name(event->hash, tag.text).text);
    log->loose_dirty |= result == 0;
    if (result < 0)
        notice_once(log->store.dir_path, "'%s' is saved, but history has no copy of it yet: %s",
                    event->path, strerror(-result));
}

void event_contents_drop(const struct writer_log *log, const struct event *event)
{
    AUTO_CLOSE int loose = dir_open_at(log->store.root, FOLDER_LOOSE);
    struct event_tag tag = event_tag(log->id.text, event->number);
    unlinkat(loose, store_loose_name(event->hash, tag.text).text, 0);
}

/* False only if there is certainly no file to keep. */
static bool stamp_before(const struct writer_log *log, struct event *event)
{
    return !log->error && (stamp_at(log->store.dir, event->path, &event->before) < 0 ||
                           S_ISREG(event->before.mode));
}

static int open_before(struct writer_log *log, struct event *event, struct file_intake *intake)
{
    struct stat status;
    *intake =
        (struct file_intake){-1, log->store.dir, event->path, event->path, .link_first = true};
    int fd = intake->fd = file_open_regular(log->store.dir, event->path, &status);
    if (fd >= 0)
        event->before = stamp_of(&status);
    return fd;
}

static void warn_unheld(const struct writer_log *log, const struct event *event, int error)
{
    notice_once(log->store.dir_path, "history may lack what '%s' held before: %s", event->path,
                strerror(-error));
}

void event_contents_hold_before(struct writer_log *log, struct event *event)
{
    struct file_intake intake;
    struct stamp held = event->before;
    /* History has what this process has saved. A link still leaves the slow freeing of a big file
     * on this host's disk to the keeper. */
    bool needless =
        !stamp_before(log, event) || ((event->before.size < 4 * MIB || !log->store.disk.local) &&
                                      recent_saves_find(&event->before, NULL));
    AUTO_CLOSE int fd = needless ? -ENOENT : open_before(log, event, &intake);
    if ((event->flags & EVENT_HELD) && stamp_unchanged(&held, &event->before))
        return;
    event->flags &= ~EVENT_HELD;
    if (fd == -ENOENT)
        return;
    struct event_tag tag = event_tag(log->id.text, event->number);
    intake.link_only = fd >= 0 && recent_saves_find(&event->before, NULL);
    int result = fd < 0 ? fd : take_into(log, event, &intake, FOLDER_HELD, tag.text);
    if (intake.link_only)
        return;
    if (result < 0) {
        warn_unheld(log, event, result);
        return;
    }
    event->flags |= EVENT_HELD;
    log->held_dirty = true;
}

/* By another writer, which took its own copy first. */
#define CHANGED_MEANWHILE 1

static int copy_before(struct writer_log *log, struct event *event, struct file_intake *intake)
{
    uint64_t size;
    TRY(intake->fd);
    if (!recent_saves_find(&event->before, &event->before_hash))
        TRY(hash_file(intake->fd, &event->before_hash, &size));
    char tag[sizeof(struct event_tag) + 1];
    snprintf(tag, sizeof tag, "%sb", event_tag(log->id.text, event->number).text);
    intake->independent = true;
    struct store_name name = store_loose_name(event->before_hash, tag);
    AUTO_CLOSE int loose = store_folder(&log->store, FOLDER_LOOSE);
    TRY(loose);
    TRY(file_intake_add(&log->store, intake, loose, name.text));
    if (stamp_still_fits(&event->before, intake->fd))
        return 0;
    unlinkat(loose, name.text, 0);
    return CHANGED_MEANWHILE;
}

void event_contents_copy_before(struct writer_log *log, struct event *event)
{
    struct file_intake intake;
    AUTO_CLOSE int fd = stamp_before(log, event) ? open_before(log, event, &intake) : -ENOENT;
    if (fd == -ENOENT)
        return;
    int result = copy_before(log, event, &intake);
    if (result < 0)
        warn_unheld(log, event, result);
    if (result != 0)
        return;
    event->flags |= EVENT_COPIED;
    log->loose_dirty = true;
}
