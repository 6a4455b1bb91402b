#include "preload/close_handler.h"

#include "preload/lock_handler.h"
#include "preload/other_files.h"
#include "preload/sidecars.h"
#include "preload/spool/going_direct.h"
#include "preload/spool/spooled_files.h"
#include "preload/spool/spooled_temp_files.h"
#include "preload/temp_files.h"
#include "save/completeness.h"
#include "save/in_place.h"
#include "save/name_changes.h"
#include "save/staged_save.h"
#include "sys/file.h"
#include "sys/path.h"
#include "sys/process.h"

#include <limits.h>
#include <stdio_ext.h>

#define CLOSE_RANGE_ONLY_FLAG 4 /* CLOSE_RANGE_CLOEXEC, which older headers lack */

/* Where the file is now: NULL if it has been deleted. */
static char *path_now(const struct open_file *file, int fd)
{
    struct stat status;
    char *now = NULL;
    bool ours =
        fd >= 0 && fstat(fd, &status) == 0 && (!file->inode || status.st_ino == file->inode);
    /* Where inode numbers change, the name that we know is all there is to go by. */
    if (ours && (status.st_nlink == 0 || path_of_fd(fd, &now) == -ENOENT))
        return NULL;
    if (!now && !(now = strdup(save_file(&file->save))))
        place_warn_unseen(save_file(&file->save), -ENOMEM);
    return now;
}

/* Finds the file, and opens a save's to read. `fd` is -1 if it is closed already. */
static void prepare_last_close(struct closing *closing, int fd)
{
    struct open_file *file = closing->file;
    struct save *save = &file->save;
    if (file->state < OPEN_WATCHED)
        return;
    if (file->state == OPEN_SPOOLED) {
        closing->reader = fd < 0 ? spooled_file_open_by_name(file) : file_reopen_to_read(fd);
        return;
    }
    const char *now = closing->now = path_now(file, fd);
    if (file->state != OPEN_SAVING)
        return;
    bool staged = save->state == SAVE_STAGED;
    if (now && !str_equal(now, save_file(save)) &&
        (!staged || str_equal(path_base(now), path_base(save->staged))))
        save_follow(save, now);
    if (staged && now && !str_equal(now, save->staged))
        staged = open_file_still_staged(file);
    closing->reader = now || staged ? save_open_reader(save) : -ENOENT;
    /* The kernel does not know of a rename on another host. */
    if (closing->reader == -ENOENT && staged && !open_file_still_staged(file))
        closing->reader = save_open_reader(save);
}

/* A child may be the one that writes the file, and not be done. */
static bool child_goes_on(const struct open_file *file, int reader)
{
    const struct save *save = &file->save;
    if (!open_file_may_be_inherited(file) || reader < 0 || save->state == SAVE_UNCHANGED)
        return false;
    bool ours = file->written && !file_has_holes(reader) &&
                completeness_check(reader, path_base(save->place.path)).verdict == VERDICT_COMPLETE;
    return !ours && process_other_writes(save_file(save));
}

/* A later save of the path has begun, and this one has added nothing since. */
static bool is_obsolete(const struct open_file *file, int reader)
{
    struct stat status;
    return file->overtaken && fstat(reader, &status) == 0 &&
           (uint64_t)status.st_size == file->overtaken_at &&
           completeness_check(reader, NULL).verdict != VERDICT_INCOMPLETE;
}

/* Whether the file was given its size first, and the writes never reached its end. */
static bool writes_stopped_short(const struct open_file *file, int reader)
{
    const struct save *save = &file->save;
    return save->hasher && save->hashed && save->hashed < file->presize &&
           (uint64_t)lseek(reader, 0, SEEK_HOLE) < file->presize &&
           completeness_check(reader, NULL).presized;
}

/* Whether the program has given the save up, so that there is nothing to commit or to report. */
static bool is_abandoned(const struct open_file *file, const struct closing *closing)
{
    if (file->save.state != SAVE_STAGED)
        return !closing->now;
    return is_obsolete(file, closing->reader) ||
           (file->locked_out && lseek(closing->reader, 0, SEEK_END) == 0);
}

static int finish_save(struct open_file *file, const struct closing *closing)
{
    struct save *save = &file->save;
    if (is_abandoned(file, closing)) {
        save_cancel(save);
        return 0;
    }
    if (child_goes_on(file, closing->reader)) {
        staged_save_leave(save);
        return 0;
    }
    /* There is no telling how much a child has changed, or where it had the bytes from. */
    if (open_file_may_be_inherited(file)) {
        save->changes.written = INT64_MAX;
        save->copied |= !file->written && !closing->stream;
    }
    if (!save->error && writes_stopped_short(file, closing->reader))
        save->error = -ENODATA;
    int result = save->state == SAVE_STAGED ? staged_save_finish(save, closing->reader)
                                            : in_place_finish(save, closing->reader);
    if (save->event.state == EVENT_DONE && !(save->event.flags & EVENT_MINOR)) {
        open_file_note_size(save->event.after.size);
        sidecars_after_save();
    }
    return result;
}

/* A file that goes direct now is then finished as if it had been written there. */
static int finish_spooled(struct open_file *file, struct closing *closing)
{
    TRY(spooled_file_has_placeholder(file) ? spooled_temp_file_finish(file, closing->reader)
                                           : spooled_file_finish(file, closing->reader));
    if (file->state != OPEN_SPOOLED) {
        close(TAKE(closing->reader, -EBADF));
        prepare_last_close(closing, -1);
    }
    return 0;
}

static int finish_file(struct closing *closing)
{
    struct open_file *file = closing->file;
    int result = file->state == OPEN_SPOOLED ? finish_spooled(file, closing) : 0;
    switch (file->state) {
    case OPEN_SPOOLED:
    case OPEN_UNFOLLOWED:
    case OPEN_MARKED:
    case OPEN_IDLE:
        break;
    case OPEN_WATCHED:
        if (closing->now && str_equal(closing->now, file->save.place.path))
            name_change_record(&file->save.place, 0);
        __attribute__((fallthrough));
    case OPEN_SIDECAR:
        if (file->given)
            sidecars_note_close(file->given, file->opened);
        break;
    case OPEN_TEMP:
        temp_file_closed(file, closing->now);
        break;
    case OPEN_SAVING:
        result = finish_save(file, closing);
        break;
    }
    lock_handler_release(file);
    save_set_in_place(&file->save, SAVE_UNCHANGED);
    if (TAKE(file->state, OPEN_IDLE) == OPEN_SAVING)
        file_table_update_index(file);
    return result;
}

static void release_closing(struct closing *closing)
{
    file_table_release(&closing->file);
    cleanup_close(&closing->reader);
    free(closing->now);
}

static struct closing begin_close(int fd, bool still_open)
{
    struct closing closing = {.fd = fd, .reader = -EBADF};
    if (!(closing.file = file_table_detach(fd, &closing.stream)))
        return closing;
    if (still_open)
        open_file_note_other_writers(closing.file, closing.stream);
    else
        save_drop_running_hash(&closing.file->save);
    closing.last = file_table_add_holders(closing.file, -1) == 0;
    if (closing.last)
        prepare_last_close(&closing, still_open ? fd : -1);
    return closing;
}

static int end_close(struct closing *closing, int error)
{
    closing->mended = error && !open_file_redo_writes(closing->file, closing->reader, 0, error);
    open_file_note_error(closing->file, closing->mended ? 0 : error, NULL);
    int result = closing->last ? finish_file(closing) : 0;
    release_closing(closing);
    return result;
}

struct closing close_handler_begin(int fd)
{
    struct guard guard =
        file_table_state(fd) < OPEN_WATCHED ? guard_enter_quickly() : guard_enter();
    struct closing closing = guard.entered ? begin_close(fd, true) : (struct closing){0};
    closing.guard = guard;
    return closing;
}

int close_handler_end(struct closing *closing, int error)
{
    closing->guard.error = errno;
    int result = closing->file ? end_close(closing, error) : 0;
    guard_leave(&closing->guard);
    return result;
}

void close_handler_abort(struct closing *closing)
{
    closing->guard.error = errno;
    if (closing->file) {
        file_table_attach(closing->fd, closing->file, closing->stream);
        release_closing(closing);
    }
    guard_leave(&closing->guard);
}

static int close_open_file(int fd)
{
    struct closing closing = close_handler_begin(fd);
    int result = libc.close(fd);
    int committed = close_handler_end(&closing, sys_result(result));
    return result < 0 && !closing.mended ? result : wrapper_result(committed);
}

int close_handler_close_followed(int fd)
{
    if (guard_in_vfork_child())
        return libc.close(fd);
    char *other = other_files_closing(file_table_swap_pattern(fd, 0), fd);
    if (!other) /* a tail call */
        return file_table_mark(fd, false) ? libc.close(fd) : close_open_file(fd);
    return other_files_closed(other,
                              file_table_mark(fd, false) ? libc.close(fd) : close_open_file(fd));
}

void close_handler_close_range(unsigned first, unsigned last, int flags)
{
    if (flags & CLOSE_RANGE_ONLY_FLAG)
        return;
    int saved = errno;
    for (int fd = (int)MIN(first, INT_MAX); (fd = file_table_next(fd)) >= 0 && (unsigned)fd <= last;
         fd++)
        close_handler_close_followed(fd);
    errno = saved;
}

void close_handler_was_unseen(int fd)
{
    struct closing closing = file_table_state(fd) ? begin_close(fd, false) : (struct closing){0};
    if (closing.file)
        end_close(&closing, 0);
}

static bool was_closed_unseen(int fd)
{
    AUTO_OPEN_FILE struct open_file *file =
        file_table_state(fd) >= OPEN_TEMP ? file_table_get(fd) : NULL;
    struct stat status, named;
    if (!file || fstat(fd, &status) < 0)
        return file && errno == EBADF;
    /* Some filesystems give an open file a new inode number. */
    return file->inode && status.st_ino != file->inode &&
           (lstat(save_file(&file->save), &named) < 0 || named.st_ino != status.st_ino);
}

void close_handler_find_unseen(void)
{
    for (int fd = 0; (fd = file_table_next(fd)) >= 0; fd++)
        if (was_closed_unseen(fd))
            close_handler_was_unseen(fd);
}

static bool is_forgotten(int fd, const char *path)
{
    AUTO_OPEN_FILE struct open_file *file = file_table_get_saving(fd);
    return file && file->save.state == SAVE_CHANGING && (file->save.event.flags & EVENT_SYNCED) &&
           !file->written && str_equal(file->save.place.path, path);
}

void close_handler_before_replacing(const char *path)
{
    for (int fd = 0; (fd = file_table_next(fd)) >= 0; fd++)
        if (is_forgotten(fd, path))
            close_handler_was_unseen(fd);
}

static void end_mapping(struct open_file *file)
{
    struct closing closing = {file, .reader = -EBADF};
    file->mapping = NULL;
    file_table_update_index(file);
    if (file_table_add_holders(file, -1) == 0) {
        prepare_last_close(&closing, -1);
        finish_file(&closing);
    }
    closing.file = NULL;
    release_closing(&closing);
}

void close_handler_unmapped(const void *address)
{
    GUARD(guard);
    AUTO_OPEN_FILE struct open_file *file = guard.entered ? file_table_get_mapped(address) : NULL;
    if (file)
        end_mapping(file);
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

void close_handler_at_exit(bool flush_streams)
{
    for (int fd = 0; (fd = file_table_next(fd)) >= 0; fd++) {
        /* A sidecar that was never closed is a log. */
        struct closing closing =
            file_table_state(fd) >= OPEN_WATCHED ? begin_close(fd, true) : (struct closing){0};
        if (closing.file)
            end_close(&closing, flush_streams ? flush_stream(fd, closing.stream) : 0);
    }
    while (file_table_has_mappings()) {
        AUTO_OPEN_FILE struct open_file *file = file_table_get_mapped(NULL);
        if (file)
            end_mapping(file);
    }
}

void close_handler_at_exec(void)
{
    for (int fd = 0; (fd = file_table_next(fd)) >= 0; fd++) {
        AUTO_OPEN_FILE struct open_file *file =
            file_table_state(fd) == OPEN_SPOOLED ? file_table_get(fd) : NULL;
        if (file && !file->spooled.nameless)
            going_direct(file, -1);
    }
    /* The exec may fail, so the open files stay as they are. Those that survive it go first. */
    for (int pass = 0; pass < 2; pass++)
        for (int fd = 0; (fd = file_table_next(fd)) >= 0; fd++) {
            AUTO_OPEN_FILE struct open_file *file = file_table_get_saving(fd);
            if (!file || file->save.event.state == EVENT_LEFT ||
                (fcntl(fd, F_GETFD) & FD_CLOEXEC) != pass * FD_CLOEXEC)
                continue;
            if (open_file_still_staged(file) && pass == 1)
                open_file_synced(file, fd);
            else if (pass == 0 || file->save.state == SAVE_CHANGING)
                staged_save_leave(&file->save);
            file_table_update_index(file);
        }
}
