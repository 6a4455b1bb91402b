#include "preload/close_handler.h"

#include "preload/guard.h"
#include "preload/lock_handler.h"
#include "preload/open_handler.h"
#include "preload/sidecars.h"
#include "preload/temp_files.h"
#include "preload/write_handler.h"
#include "save/name_changes.h"
#include "sys/path.h"

#include <limits.h>
#include <stdio_ext.h>

#define CLOSE_RANGE_ONLY_FLAG 4 /* CLOSE_RANGE_CLOEXEC, which older headers lack */

static const char *file_of(const struct save *save)
{
    return save->staged ? save->staged : save->place.path;
}

/* Where the file is now: NULL if it has been deleted. */
static char *locate(const struct handle *handle, int fd)
{
    struct stat status;
    char *now = NULL;
    bool ours =
        fd >= 0 && fstat(fd, &status) == 0 && (!handle->inode || status.st_ino == handle->inode);
    /* On a filesystem whose inode numbers change, the name that we know is all there is to go by.
     */
    if (ours && (status.st_nlink == 0 || path_of_fd(fd, &now) == -ENOENT))
        return NULL;
    if (!now && !(now = strdup(file_of(&handle->save))))
        place_warn_unseen(file_of(&handle->save), -ENOMEM);
    return now;
}

static void prepare(struct closing *closing, int fd)
{
    struct handle *handle = closing->handle;
    struct save *save = &handle->save;
    if (handle->kind < HANDLE_WATCHED)
        return;
    closing->now = locate(handle, fd);
    if (handle->kind != HANDLE_SAVE)
        return;
    if (closing->now && !str_equal(closing->now, file_of(save)) &&
        (!save->staged || str_equal(path_base(closing->now), path_base(save->staged))))
        save_follow(save, closing->now);
    if (save->staged && closing->now && !str_equal(closing->now, save->staged))
        handle_still_staged(handle);
    closing->reader = closing->now || save->staged ? save_open_reader(save) : -ENOENT;
    /* The kernel does not know of a rename on another host. */
    if (closing->reader == -ENOENT && save->staged && !handle_still_staged(handle))
        closing->reader = save_open_reader(save);
}

/* A child may be the one that writes the file, and not be done. */
static bool child_goes_on(const struct handle *handle, int reader)
{
    const struct save *save = &handle->save;
    if (handle->children == table_children() || reader < 0 || (!save->staged && !save->changing))
        return false;
    bool ours = handle->written && !file_has_holes(reader) &&
                commit_check(reader, path_base(save->place.path)).verdict == VERDICT_COMPLETE;
    return !ours && process_other_writes(file_of(save));
}

/* A later save of the path has begun, and this one has added nothing since. */
static bool is_obsolete(const struct handle *handle, int reader)
{
    struct stat status;
    return handle->overtaken && handle->save.staged && fstat(reader, &status) == 0 &&
           (uint64_t)status.st_size == handle->overtaken_at &&
           commit_check(reader, NULL).verdict != VERDICT_INCOMPLETE;
}

static int finish_save(struct handle *handle, const struct closing *closing)
{
    struct save *save = &handle->save;
    if ((!closing->now && !save->staged) || is_obsolete(handle, closing->reader) ||
        (handle->locked_out && save->staged && lseek(closing->reader, 0, SEEK_END) == 0)) {
        save_cancel(save);
        return 0;
    }
    if (child_goes_on(handle, closing->reader)) {
        save_leave(save);
        return 0;
    }
    /* There is no telling how much a child has changed, or where it had the bytes from. */
    if (handle->children != table_children()) {
        save->changes.written = INT64_MAX;
        save->copied |= !handle->written && !closing->stream;
    }
    if (!save->error && writing_stopped_short(handle, closing->reader))
        save->error = -ENODATA;
    int result = save_finish(save, closing->reader);
    if (save->event.state == EVENT_DONE && !(save->event.flags & EVENT_MINOR)) {
        opening_note_size(save->event.after.size);
        sidecars_after_save();
    }
    return result;
}

static int finish(struct closing *closing)
{
    struct handle *handle = closing->handle;
    int result = 0;
    if (handle->kind == HANDLE_SAVE)
        result = finish_save(handle, closing);
    else if (handle->kind == HANDLE_TEMP)
        temp_closed(handle, closing->now);
    else if (handle->kind == HANDLE_WATCHED && closing->now &&
             str_equal(closing->now, handle->save.place.path))
        name_change_record(&handle->save.place, 0);
    if ((handle->kind == HANDLE_SIDECAR || handle->kind == HANDLE_WATCHED) && handle->given)
        sidecar_closed(handle->given, handle->opened);
    locking_release(handle);
    free(TAKE(handle->save.staged, NULL));
    if (TAKE(handle->kind, HANDLE_OTHER) == HANDLE_SAVE)
        handle_publish(handle);
    return result;
}

static void release(struct closing *closing)
{
    handle_release(&closing->handle);
    cleanup_close(&closing->reader);
    free(closing->now);
}

/* stdio's writes reach no wrapper, but it allocates its buffer only when it is first used. */
static void note_stream(struct handle *handle, FILE *stream)
{
    if (handle->children != table_children() || (stream && __fbufsize(stream)))
        writing_unseen(handle);
}

static struct closing begin(int fd, bool still_open)
{
    struct closing closing = {.fd = fd, .reader = -EBADF};
    if (!(closing.handle = table_detach(fd, &closing.stream)))
        return closing;
    if (still_open)
        note_stream(closing.handle, closing.stream);
    else
        writing_unseen(closing.handle);
    closing.last = handle_add_holders(closing.handle, -1) == 0;
    if (closing.last)
        prepare(&closing, still_open ? fd : -1);
    return closing;
}

static int end(struct closing *closing, int error)
{
    writing_note_error(closing->handle, error, NULL);
    int result = closing->last ? finish(closing) : 0;
    release(closing);
    return result;
}

struct closing closing_begin(int fd)
{
    struct guard guard = table_kind(fd) < HANDLE_WATCHED ? shim_enter_quickly() : shim_enter();
    struct closing closing = guard.entered ? begin(fd, true) : (struct closing){0};
    closing.guard = guard;
    return closing;
}

int closing_end(struct closing *closing, int error)
{
    closing->guard.error = errno;
    int result = closing->handle ? end(closing, error) : 0;
    shim_leave(&closing->guard);
    return result;
}

void closing_abort(struct closing *closing)
{
    closing->guard.error = errno;
    if (closing->handle) {
        table_attach(closing->fd, closing->handle, closing->stream);
        release(closing);
    }
    shim_leave(&closing->guard);
}

int closing_followed(int fd)
{
    if (shim_in_vfork_child() || table_mark(fd, false))
        return early.close(fd);
    struct closing closing = closing_begin(fd);
    int result = early.close(fd);
    int committed = closing_end(&closing, sys_result(result));
    return result < 0 ? result : shim_result(committed);
}

void closing_range(unsigned first, unsigned last, int flags)
{
    if (flags & CLOSE_RANGE_ONLY_FLAG)
        return;
    int saved = errno;
    for (int fd = (int)MIN(first, INT_MAX); (fd = table_next(fd)) >= 0 && (unsigned)fd <= last;
         fd++)
        closing_followed(fd);
    errno = saved;
}

void closing_unseen(int fd)
{
    struct closing closing = table_kind(fd) ? begin(fd, false) : (struct closing){0};
    if (closing.handle)
        end(&closing, 0);
}

static bool was_closed_unseen(int fd)
{
    AUTO_HANDLE struct handle *handle = table_kind(fd) >= HANDLE_TEMP ? handle_of(fd) : NULL;
    struct stat status, named;
    if (!handle || fstat(fd, &status) < 0)
        return handle && errno == EBADF;
    /* Some filesystems give an open file a new inode number. */
    return handle->inode && status.st_ino != handle->inode &&
           (lstat(file_of(&handle->save), &named) < 0 || named.st_ino != status.st_ino);
}

void closing_all_unseen(void)
{
    for (int fd = 0; (fd = table_next(fd)) >= 0; fd++)
        if (was_closed_unseen(fd))
            closing_unseen(fd);
}

void closing_mapping(struct handle *handle)
{
    struct closing closing = {handle, .reader = -EBADF};
    handle->mapping = NULL;
    handle_publish(handle);
    if (handle_add_holders(handle, -1) == 0) {
        prepare(&closing, -1);
        finish(&closing);
    }
    closing.handle = NULL;
    release(&closing);
}

/* stdio flushes its streams only after the last exit handler. */
static int flush_stream(int fd, FILE *stream)
{
    if (!stream && fd == STDOUT_FILENO)
        stream = stdout;
    if (!stream || !__fpending(stream))
        return stream && ferror_unlocked(stream) ? -EIO : 0;
    return fflush_unlocked(stream) == 0 ? 0 : last_error();
}

void closing_at_exit(bool flush_streams)
{
    for (int fd = 0; (fd = table_next(fd)) >= 0; fd++) {
        /* A sidecar that was never closed is a log. */
        struct closing closing =
            table_kind(fd) >= HANDLE_WATCHED ? begin(fd, true) : (struct closing){0};
        if (closing.handle)
            end(&closing, flush_streams ? flush_stream(fd, closing.stream) : 0);
    }
    while (table_has_mappings()) {
        AUTO_HANDLE struct handle *handle = handle_mapped_at(NULL);
        if (handle)
            closing_mapping(handle);
    }
}

int closing_at_fsync(struct handle *handle, int fd)
{
    struct save *save = &handle->save;
    AUTO_CLOSE int reader = save->staged ? save_open_reader(save) : -EBADF;
    if (reader == -ENOENT)
        handle_still_staged(handle);
    note_stream(handle, table_stream(fd));
    int result = save_sync(save, reader);
    handle_publish(handle);
    return result;
}

void closing_at_exec(void)
{
    /* The exec may fail, so the handles stay as they are. Those that survive it go first. */
    for (int pass = 0; pass < 2; pass++)
        for (int fd = 0; (fd = table_next(fd)) >= 0; fd++) {
            AUTO_HANDLE struct handle *handle =
                table_kind(fd) == HANDLE_SAVE ? handle_of(fd) : NULL;
            if (!handle || handle->save.event.state == EVENT_LEFT ||
                (fcntl(fd, F_GETFD) & FD_CLOEXEC) != pass * FD_CLOEXEC)
                continue;
            if (handle_still_staged(handle) && pass == 1)
                closing_at_fsync(handle, fd);
            else if (pass == 0 || handle->save.changing)
                save_leave(&handle->save);
            handle_publish(handle);
        }
}
