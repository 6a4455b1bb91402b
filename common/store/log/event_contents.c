/* The bytes that go with a journal's events: what each saves, and what it replaces. */
#include "store/log/writer_log.h"

#include "store/log/recent_saves.h"
#include "sys/disk.h"
#include "sys/notice.h"

#include <stdio.h>

static int take_into(struct journal *journal, struct taking *taking, const char *folder,
                     const char *name)
{
    AUTO_CLOSE int fd = store_folder(&journal->store, folder);
    TRY(fd);
    return store_take(&journal->store, taking, fd, name);
}

void journal_take(struct journal *journal, const struct event *event, struct taking *taking)
{
    if (journal->error)
        return;
    struct event_tag tag = event_tag(journal->id.text, event->number);
    taking->path = event->path;
    int result =
        take_into(journal, taking, FOLDER_LOOSE, store_loose_name(event->hash, tag.text).text);
    journal->loose_dirty = true;
    if (result < 0)
        notice_once(journal->store.dir_path, "'%s' is saved, but history has no copy of it yet: %s",
                    event->path, strerror(-result));
}

static int open_before(struct journal *journal, struct event *event, struct taking *taking)
{
    struct stat status;
    *taking = (struct taking){-1, journal->store.dir, event->path, event->path, .link_first = true};
    if (journal->error || (stamp_at(journal->store.dir, event->path, &event->before) == 0 &&
                           !S_ISREG(event->before.mode)))
        return -ENOENT;
    int fd = taking->fd = file_open_regular(journal->store.dir, event->path, &status);
    if (fd >= 0)
        event->before = stamp_of(&status);
    return fd;
}

static void warn_unheld(const struct journal *journal, const struct event *event, int error)
{
    notice_once(journal->store.dir_path, "history may lack what '%s' held before: %s", event->path,
                strerror(-error));
}

void journal_hold(struct journal *journal, struct event *event)
{
    struct taking taking;
    struct stamp held = event->before;
    AUTO_CLOSE int fd = open_before(journal, event, &taking);
    if ((event->flags & EVENT_HELD) && stamp_unchanged(&held, &event->before))
        return;
    event->flags &= ~EVENT_HELD;
    if (fd == -ENOENT)
        return;
    struct event_tag tag = event_tag(journal->id.text, event->number);
    if (memory_find(&event->before, NULL)) {
        /* History has it. A link still leaves the slow freeing of a big file to the keeper. */
        taking.link_only = true;
        if (event->before.size >= 4 * MIB && fd >= 0 && disk_is_local(fd))
            take_into(journal, &taking, FOLDER_HELD, tag.text);
        return;
    }
    int result = fd < 0 ? fd : take_into(journal, &taking, FOLDER_HELD, tag.text);
    if (result < 0) {
        warn_unheld(journal, event, result);
        return;
    }
    event->flags |= EVENT_HELD;
    journal->held_dirty = true;
}

/* By another writer, which took its own copy first. */
#define CHANGED_MEANWHILE 1

static int copy_before(struct journal *journal, struct event *event, struct taking *taking)
{
    uint64_t size;
    TRY(taking->fd);
    if (!memory_find(&event->before, &event->before_hash))
        TRY(hash_file(taking->fd, &event->before_hash, &size));
    char tag[sizeof(struct event_tag) + 1];
    snprintf(tag, sizeof tag, "%sb", event_tag(journal->id.text, event->number).text);
    taking->independent = true;
    struct store_name name = store_loose_name(event->before_hash, tag);
    AUTO_CLOSE int loose = store_folder(&journal->store, FOLDER_LOOSE);
    TRY(loose);
    TRY(store_take(&journal->store, taking, loose, name.text));
    if (stamp_still_fits(&event->before, taking->fd))
        return 0;
    unlinkat(loose, name.text, 0);
    return CHANGED_MEANWHILE;
}

void journal_copy_before(struct journal *journal, struct event *event)
{
    struct taking taking;
    AUTO_CLOSE int fd = open_before(journal, event, &taking);
    if (fd == -ENOENT)
        return;
    int result = copy_before(journal, event, &taking);
    if (result < 0)
        warn_unheld(journal, event, result);
    if (result != 0)
        return;
    event->flags |= EVENT_COPIED;
    journal->loose_dirty = true;
}
