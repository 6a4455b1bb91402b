#include "save/in_place.h"
#include "save/commit.h"
#include "save/completeness.h"
#include "store/log/event_contents.h"
#include "store/log/launcher.h"
#include "store/log/recent_saves.h"
#include "store/word_lists.h"

#include "save/copying_tools.h"
#include "save/rejection.h"
#include "save/small_changes.h"
#include "sys/clock.h"
#include "sys/disk.h"
#include "sys/nfs.h"
#include "sys/notice.h"
#include "sys/path.h"

#include <sys/resource.h>

#define MANNER (EVENT_APPENDED | EVENT_REWRITING)
#define TAIL_DELAY_MAX (2 * SECOND)

static void copy_before(struct save *save, struct writer_log *log)
{
    struct changes_in_place *changes = &save->changes;
    changes->uncopied = false;
    changes->was_good = completeness_is_good_file(save->place.path);
    event_contents_copy_before(log, &save->event);
    changes->skipped = 0;
}

static void examine_earlier_file(struct save *save, struct writer_log *log)
{
    struct changes_in_place *changes = &save->changes;
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, save->place.path, &status);
    struct source source = source_of_fd(fd, fd < 0 ? 0 : status.st_size);
    const char *format = fd < 0 ? NULL : format_recognise(&source);
    if (fd >= 0)
        save->event.before = stamp_of(&status);
    changes->was_known = format != NULL;
    changes->was_one_piece = format && !str_equal(format, "hdf5");
    changes->was_good = changes->uncopied =
        small_changes_find(&log->store, save->event.path, &save->event.before, &changes->skipped);
}

/* The manner that the changes have once `next` more bytes are written in order from the start. */
static unsigned manner_of(const struct save *save, uint64_t next)
{
    const struct changes_in_place *changes = &save->changes;
    uint64_t size = save->event.before.size;
    if (!changes->overwrites)
        return changes->appends || changes->written || next ? EVENT_APPENDED : 0;
    if (save->event.flags & EVENT_BLIND)
        return save->event.flags & EVENT_REWRITING;
    bool rewrites = changes->was_one_piece && !changes->unseen &&
                    changes->from_start == changes->written && changes->from_start < size &&
                    change_is_large(changes->from_start + next, size);
    return rewrites ? EVENT_REWRITING : 0;
}

/* Logs what a fold must know if we die in the change that is about to be made. */
static void log_coming_change(struct save *save, uint64_t next, bool large)
{
    struct event *event = &save->event;
    const struct changes_in_place *changes = &save->changes;
    bool may_copy = !changes->written && !changes->unseen;
    bool first = save->state == SAVE_UNCHANGED;
    bool has_news = (event->flags & MANNER) != manner_of(save, next) ||
                    (changes->uncopied && large && may_copy);
    if (save->state == SAVE_STAGED || (!first && !has_news))
        return;
    AUTO_WRITER_LOG struct writer_log log = writer_log_open(save->place.dir);
    writer_log_begin(&log, event);
    save->state = SAVE_CHANGING;
    unsigned earlier = event->flags;
    if (first)
        examine_earlier_file(save, &log);
    if (changes->uncopied ? large && may_copy : first)
        copy_before(save, &log);
    event->flags = (event->flags & ~MANNER) | manner_of(save, next);
    writer_log_add(&log, event, EVENT_OPEN);
    /* Whether it is rewriting matters only after a kill, which loses no record. */
    if (first || ((earlier ^ event->flags) & ~(unsigned)EVENT_REWRITING))
        writer_log_sync(&log);
    if (first && !log.error && (event->flags & EVENT_COPIED) &&
        event->before.size >= SMALL_CHANGES_FILE_MIN)
        small_changes_note(&log.store, event->path, &event->before, 0);
}

void in_place_will_change(struct save *save)
{
    log_coming_change(save, 0, false);
}

void in_place_will_write(struct save *save, uint64_t offset, uint64_t length)
{
    struct changes_in_place *changes = &save->changes;
    changes->overwrites |= !changes->appends && length && offset < save->event.before.size;
    bool in_order = !changes->overwrites || offset == changes->from_start;
    log_coming_change(save, in_order ? length : 0,
                      changes->overwrites && change_is_large(length, save->event.before.size));
}

void in_place_has_written(struct save *save, uint64_t offset, uint64_t length)
{
    struct changes_in_place *changes = &save->changes;
    if (offset == changes->from_start && offset == changes->written)
        changes->from_start += length;
    changes->written += length;
    log_coming_change(save, 0, false);
}

void in_place_will_truncate(struct save *save, uint64_t size)
{
    struct changes_in_place *changes = &save->changes;
    uint64_t cut = save->event.before.size - MIN(size, save->event.before.size);
    changes->overwrites |= cut > 0;
    log_coming_change(save, 0, change_is_large(cut, save->event.before.size));
    changes->written += cut;
    log_coming_change(save, 0, false);
}

static uint64_t bytes_dirtied(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_oublock * 512;
}

void in_place_will_write_unseen(struct save *save)
{
    struct changes_in_place *changes = &save->changes;
    if (save->state == SAVE_STAGED)
        return;
    changes->overwrites |= !changes->appends;
    log_coming_change(save, 0, false);
    if (TAKE(changes->unseen, true))
        return;
    log_coming_change(save, 0, false);
    changes->dirtied = bytes_dirtied();
}

void in_place_has_begun(struct save *save, unsigned flags)
{
    AUTO_WRITER_LOG struct writer_log log = writer_log_open(save->place.dir);
    save_set_in_place(save, SAVE_CHANGING);
    save->changes.overwrites = !(flags & EVENT_APPENDED);
    save->event = commit_event(&save->place, flags | EVENT_IN_PLACE | EVENT_BLIND);
    writer_log_add(&log, &save->event, EVENT_OPEN);
}

void in_place_synced(struct save *save)
{
    if (save->event.flags & EVENT_SYNCED)
        return;
    AUTO_WRITER_LOG struct writer_log log = writer_log_open(save->place.dir);
    save->event.flags |= EVENT_SYNCED;
    writer_log_add(&log, &save->event, EVENT_OPEN);
    writer_log_sync(&log);
}

void in_place_leave(struct save *save)
{
    in_place_will_write_unseen(save);
    AUTO_WRITER_LOG struct writer_log log = writer_log_open(save->place.dir);
    writer_log_add(&log, &save->event, EVENT_LEFT);
}

/* Errs on the high side: of writes that we did not see, we know only what the whole process has
 * made dirty, and on some filesystems not even that. */
static uint64_t bytes_changed(const struct save *save, int fd, uint64_t size)
{
    const struct changes_in_place *changes = &save->changes;
    uint64_t growth = size - MIN(size, save->event.before.size);
    if (!changes->overwrites)
        return growth;
    if (!changes->unseen) /* other ranks may have added to it */
        return MAX(changes->written, growth);
    return word_among("tmpfs zfs", disk_kind(fd), strlen(disk_kind(fd)))
               ? size
               : changes->written + bytes_dirtied() - changes->dirtied;
}

static bool skip_small_changes(struct save *save, struct writer_log *log, int fd,
                               const struct stamp *now)
{
    struct event *event = &save->event;
    if (log->error || now->size < SMALL_CHANGES_FILE_MIN || !save->changes.was_good ||
        !(save->changes.uncopied || (event->flags & EVENT_COPIED)))
        return false;
    uint64_t bytes = save->changes.skipped + bytes_changed(save, fd, now->size);
    if (change_is_large(bytes, now->size) ||
        small_changes_note(&log->store, event->path, now, bytes) < 0)
        return false;
    notice_once(save->place.path,
                "history skips small changes to '%s' until they add up to an eighth of it; "
                "`ckptsafe commit` records it as it is",
                save->place.path);
    return true;
}

/* Ends a save that makes no version. Its bytes are durable all the same. */
static int sync_and_log(struct save *save, struct writer_log *log, int fd, enum event_state state)
{
    int result = commit_sync_in_place(&save->event, save->place.path, fd);
    writer_log_add(log, &save->event, state);
    return result;
}

static bool others_are_writing(const struct save *save, int fd)
{
    int busy = disk_is_local(fd) ? file_has_writers(fd) : -ENOTSUP;
    return (busy > 0 || (busy < 0 && save->changes.shared)) &&
           process_other_writes(save->place.path);
}

/* Nothing shows whether a rank on another host has the file open. */
static bool rest_may_come(const struct save *save, int fd)
{
    return save->changes.shared || (save->changes.direct && !save->changes.appends) ||
           (launcher_has_other_ranks() && !save->changes.appends &&
            (!disk_is_local(fd) || file_has_writers(fd) > 0));
}

static const char *flaw_of(const struct save *save, int fd)
{
    struct check check = completeness_check(fd, path_base(save->place.path));
    bool cut = (check.verdict == VERDICT_INCOMPLETE && !check.left_open) ||
               (check.doubtful && save->changes.was_known);
    if (save->error)
        return strerror(-save->error);
    if (!cut)
        return NULL;
    return check.reason ? check.reason : "it is empty or cut short";
}

static int finish_flawed(struct save *save, struct writer_log *log, int fd, const char *flaw)
{
    struct event *event = &save->event;
    const struct changes_in_place *changes = &save->changes;
    const char *path = save->place.path;
    bool is_copy = !save->error && (save->copied || copying_made_file(fd, path_base(path)));
    if (!save->error && (is_copy ? changes->shared : rest_may_come(save, fd))) {
        event->flags |= is_copy ? 0 : EVENT_CUT;
        return sync_and_log(save, log, fd, EVENT_LEFT);
    }
    if (changes->created && !is_copy) {
        rejection_of_save(log, event, &save->place, path, save->error ? "a write failed" : flaw,
                          save->error);
        return 0;
    }
    bool blind = event->flags & EVENT_BLIND;
    if ((event->flags & EVENT_APPENDED) || (blind && is_copy)) {
        notice(NOTICE_WARNING, "'%s' was written in place and is incomplete: %s", path, flaw);
        /* The event of the shell that opened it says whether there was a good file. */
        return event->flags & EVENT_APPENDED ? commit_in_place(log, event, &save->place, fd)
                                             : sync_and_log(save, log, fd, EVENT_CANCELLED);
    }
    if (!blind && !changes->was_good && !save->error) {
        completeness_warn(path, flaw);
        return commit_in_place(log, event, &save->place, fd);
    }
    notice(NOTICE_LOSS,
           "'%s' was written in place and is incomplete: %s. History has what it held before", path,
           flaw);
    event->flags |= EVENT_SPOILED;
    writer_log_add(log, event, EVENT_FAILED);
    return 0;
}

/* A library has closed the file, and its wrapper has at once added a few lines. */
static bool is_tail(const struct event *event, const struct stamp *now)
{
    const struct stamp *before = &event->before;
    return (event->flags & EVENT_APPENDED) && now->size > before->size &&
           now->size - before->size < before->size / 16 &&
           time_span(before->mtime, now->mtime) < TAIL_DELAY_MAX &&
           recent_saves_wrote_afresh(before);
}

int in_place_finish(struct save *save, int fd)
{
    struct event *event = &save->event;
    struct stat status;
    /* While a file is open to write, NFS goes on showing its pages as they were, whatever
     * other hosts have written. */
    bool own = save->changes.created || !save->event.before.mode || save->state == SAVE_UNCHANGED;
    if ((!own || save->changes.shared || launcher_has_other_ranks()) && disk_of(fd).nfs) {
        nfs_refresh_name(AT_FDCWD, save->place.path);
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    }
    struct stamp now = fd >= 0 && fstat(fd, &status) == 0 ? stamp_of(&status) : event->before;
    /* Whatever way it came, an append would show in the size. */
    bool stamp_tells = save->state == SAVE_UNCHANGED ||
                       (fd >= 0 && save->changes.appends && !save->changes.overwrites &&
                        !save->error && !(event->flags & EVENT_BLIND));
    if (!place_covers(&save->place, fd) || (stamp_tells && stamp_unchanged(&now, &event->before))) {
        save_cancel(save);
        return 0;
    }
    if (fd < 0) {
        in_place_leave(save);
        return 0;
    }
    AUTO_WRITER_LOG struct writer_log log = writer_log_open(save->place.dir);
    bool tail = is_tail(event, &now);
    event->flags |= tail ? EVENT_CONTINUES : 0;
    event->flags &= ~(EVENT_REWRITING | (event->flags & EVENT_CONTINUES ? EVENT_APPENDED : 0));
    if (!save->error && others_are_writing(save, fd)) {
        event->after = now;
        if (launcher_has_other_ranks() && !save->changes.appends && flaw_of(save, fd))
            event->flags |= EVENT_CUT;
        return sync_and_log(save, &log, fd, EVENT_LEFT);
    }
    /* The check of a long stream of records would read all of it. */
    bool unchecked = !save->error && (event->flags & EVENT_APPENDED);
    const char *flaw = unchecked ? NULL : flaw_of(save, fd);
    if (!flaw && !tail && skip_small_changes(save, &log, fd, &now))
        return sync_and_log(save, &log, fd, EVENT_CANCELLED);
    if (now.size >= SMALL_CHANGES_FILE_MIN && !log.error)
        small_changes_forget(&log.store, event->path);
    flaw = unchecked ? flaw_of(save, fd) : flaw;
    return flaw ? finish_flawed(save, &log, fd, flaw)
                : commit_in_place(&log, event, &save->place, fd);
}
