#include "preload/write_handler.h"

#include "preload/close_handler.h"
#include "preload/guard.h"
#include "preload/open_handler.h"
#include "preload/subcommands.h"
#include "preload/temp_files.h"
#include "sys/disk.h"
#include "sys/path.h"

#include <limits.h>

/* A bigger write is made in pieces, so that the disk starts before the last byte is copied. They
 * end at multiples of this in the file, which lets the page cache use its largest folios. */
#define PIECE (2 * MIB)
#define WRITE_BACK_EVERY (8 * MIB)
#define BIG_WRITE (PIECE / 4)

void writing_unseen(struct handle *handle)
{
    free(TAKE(handle->save.hasher, NULL));
}

void writing_note_error(struct handle *handle, int error, const void *bytes)
{
    /* Not EINTR, EINVAL, EXDEV and the like, after which programs go on by another way. */
    bool lost = error_is_no_room(error) || error == -EIO || error == -EFBIG || error == -ESTALE ||
                error == -EROFS || error == -ENOTCONN || error == -ETIMEDOUT;
    if (lost && !handle->save.error) {
        handle->save.error = error;
        handle->failed_bytes = bytes;
    }
}

bool writing_stopped_short(const struct handle *handle, int reader)
{
    const struct save *save = &handle->save;
    return save->hasher && save->hashed && save->hashed < handle->presize &&
           (uint64_t)lseek(reader, 0, SEEK_HOLE) < handle->presize &&
           commit_check(reader, NULL).presized;
}

static uint64_t position(int fd, off_t offset)
{
    off_t at = offset == AT_CURRENT_OFFSET ? lseek(fd, 0, SEEK_CUR) : offset;
    return MAX(at, 0);
}

static bool is_in_place(const struct handle *handle)
{
    return handle->kind == HANDLE_SAVE && !handle->save.staged;
}

/* To read and write is how a good file is updated, and also how the rest of a piece is added. The
 * first write shows which: the rest begins where the piece ends, or past it. */
static void continue_piece(int fd, off_t offset)
{
    AUTO_FREE char *path = NULL;
    uint64_t at;
    {
        QUICK_GUARD(guard);
        AUTO_HANDLE struct handle *handle = guard.entered ? handle_of(fd) : NULL;
        if (!handle || !TAKE(handle->may_continue, false) ||
            (at = position(fd, offset)) < handle->piece_end)
            return;
        if (at == handle->save.event.before.size) /* it has sought the end */
            at = handle->piece_end;
        path = strdup(handle->save.place.path);
    }
    int saved = errno, inherited = fcntl(fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0;
    AUTO_CLOSE int piece = path ? opening_piece(path) : -1;
    if (piece >= 0 && dup3(piece, fd, inherited) >= 0 && offset == AT_CURRENT_OFFSET)
        lseek(fd, (off_t)at, SEEK_SET);
    errno = saved;
}

/* HDF5 writes its first block when it makes a file, when it flushes and when it closes. A program
 * that goes on after a flush counts on what it has flushed, so a new file gets its name then. */
static void watch_for_flush(struct handle *handle, const struct iovec *parts, off_t offset)
{
    static const char SIGNATURE[] = "\x89HDF";
    if (offset == 0 && parts->iov_len >= strlen(SIGNATURE) && parts->iov_base &&
        memcmp(parts->iov_base, SIGNATURE, strlen(SIGNATURE)) == 0)
        handle->superblocks++;
    else if (handle->superblocks > 1 && !handle->save.event.before.mode &&
             handle_still_staged(handle) && staged_save_give_name(&handle->save) == 0)
        handle_publish(handle);
}

/* Returns whether the file is ours alone, so that the write may be split. */
static bool before_write(int fd, const struct iovec *parts, uint64_t length, off_t offset)
{
    QUICK_GUARD(guard);
    AUTO_HANDLE struct handle *handle = guard.entered ? handle_of(fd) : NULL;
    if (!handle)
        return false;
    if (handle->save.staged && length)
        watch_for_flush(handle, parts, offset);
    if (is_in_place(handle))
        in_place_will_write(&handle->save, position(fd, offset), length);
    return handle->save.staged || handle->kind == HANDLE_TEMP;
}

static void before_unseen(int fd, bool at_once)
{
    QUICK_GUARD(guard);
    AUTO_HANDLE struct handle *handle = guard.entered ? handle_of(fd) : NULL;
    if (!handle)
        return;
    handle->may_continue = false;
    if (at_once)
        writing_unseen(handle);
    if (is_in_place(handle))
        in_place_will_write_unseen(&handle->save);
}

static void hash_written(struct handle *handle, int fd, const struct iovec *parts, int count,
                         size_t written, off_t offset)
{
    struct save *save = &handle->save;
    if (!save->hasher)
        return;
    uint64_t end =
        offset == AT_CURRENT_OFFSET ? (uint64_t)lseek(fd, 0, SEEK_CUR) : offset + written;
    if (end != save->hashed + written) {
        writing_unseen(handle);
        return;
    }
    for (; count > 0 && save->hashed < end; parts++, count--) {
        size_t length = MIN(parts->iov_len, end - save->hashed);
        hasher_add(save->hasher, parts->iov_base, length);
        save->hashed += length;
    }
}

static ssize_t after_change(int fd, const struct iovec *parts, int count, ssize_t written,
                            off_t offset, bool copied)
{
    QUICK_GUARD(guard);
    AUTO_HANDLE struct handle *handle = guard.entered ? handle_of(fd) : NULL;
    const void *bytes = count > 0 ? parts->iov_base : NULL;
    if (handle && written < 0)
        writing_note_error(handle, (int)written, bytes);
    if (!handle || written <= 0)
        return written;
    /* The program has made the same write again, and this time it worked. */
    if (bytes && TAKE(handle->failed_bytes, NULL) == bytes)
        handle->save.error = 0;
    handle->written += written;
    handle->save.copied |= copied;
    if (is_in_place(handle) && count > 0)
        in_place_has_written(&handle->save,
                             position(fd, offset) - (offset == AT_CURRENT_OFFSET ? written : 0),
                             written);
    if (handle->written - handle->flushed >= WRITE_BACK_EVERY &&
        !(handle->save.event.flags & EVENT_BACKGROUND)) {
        /* Not the last piece, which the next write may go on with. */
        handle->flushed = handle->written / PIECE * PIECE;
        sync_file_range(fd, 0, (off_t)handle->flushed, SYNC_FILE_RANGE_WRITE);
    }
    if (count > 0)
        hash_written(handle, fd, parts, count, written, offset);
    int result = handle->kind == HANDLE_TEMP ? temp_written(handle, fd) : 0;
    return result < 0 ? result : written;
}

bool writing_made_room(int fd, uint64_t bytes)
{
    if (!error_is_no_room(-errno))
        return false;
    GUARD(guard);
    AUTO_HANDLE struct handle *handle = guard.entered ? handle_of(fd) : NULL;
    uint64_t before = disk_free(fd);
    return handle && handle->save.place.dir &&
           helper_make_room(handle->save.place.dir, bytes + before) && disk_free(fd) > before;
}

static ssize_t write_once(int fd, const struct iovec *parts, int count, off_t offset)
{
    typedef ssize_t writev_type(int, const struct iovec *, int);
    typedef ssize_t pwritev_type(int, const struct iovec *, int, off_t);
    typedef ssize_t pwrite_type(int, const void *, size_t, off_t);
    ssize_t written;
    do {
        if (offset == AT_CURRENT_OFFSET)
            written = count == 1 ? early.write(fd, parts->iov_base, parts->iov_len)
                                 : NEXT_AS(writev_type *, "writev")(fd, parts, count);
        else
            written = count == 1 ? NEXT_AS(pwrite_type *, "pwrite64")(fd, parts->iov_base,
                                                                      parts->iov_len, offset)
                                 : NEXT_AS(pwritev_type *, "pwritev64")(fd, parts, count, offset);
    } while (written < 0 && writing_made_room(fd, PIECE));
    return after_change(fd, parts, count, written < 0 ? last_error() : written, offset, false);
}

/* Returns where the write begins. */
static uint64_t prepare_big_write(int fd, uint64_t length, off_t offset)
{
    QUICK_GUARD(guard);
    AUTO_HANDLE struct handle *handle = guard.entered ? handle_of(fd) : NULL;
    off_t start = offset == AT_CURRENT_OFFSET ? lseek(fd, 0, SEEK_CUR) : offset;
    /* Not for any temp file: ext4 would no longer flush it at its rename, and we may not either. */
    if (handle && start >= 0 && (handle->save.staged || handle->presize))
        disk_reserve(fd, start, length);
    return MAX(start, 0);
}

ssize_t writing_write(int fd, const struct iovec *parts, int count, off_t offset)
{
    uint64_t length = 0, longest = 0;
    for (int i = 0; count <= IOV_MAX && i < count; i++) {
        length += parts[i].iov_len;
        longest = MAX(longest, parts[i].iov_len);
    }
    continue_piece(fd, offset);
    if (!before_write(fd, parts, length, offset))
        longest = 0;
    uint64_t start = longest >= BIG_WRITE ? prepare_big_write(fd, length, offset) : 0;
    if (longest <= PIECE)
        return write_once(fd, parts, count, offset);
    ssize_t total = 0;
    for (int i = 0; i < count; i++)
        for (size_t done = 0; done < parts[i].iov_len;) {
            struct iovec piece = {(char *)parts[i].iov_base + done,
                                  MIN(parts[i].iov_len - done, PIECE - (start + total) % PIECE)};
            ssize_t written =
                write_once(fd, &piece, 1, offset == AT_CURRENT_OFFSET ? offset : offset + total);
            /* A temp file whose sync has failed must not be renamed, so that error is never lost.
             */
            if (written <= 0)
                return total && table_kind(fd) != HANDLE_TEMP ? total : written;
            done += written;
            total += written;
        }
    return total;
}

void writing_before_other(int fd)
{
    before_unseen(fd, true);
}

void writing_after_other(int fd, ssize_t written, bool copied)
{
    after_change(fd, NULL, 0, written, AT_CURRENT_OFFSET, copied);
}

void writing_before_truncate(int fd, uint64_t size)
{
    GUARD(guard);
    AUTO_HANDLE struct handle *handle = guard.entered ? handle_of(fd) : NULL;
    if (!handle)
        return;
    handle->may_continue = false;
    if (is_in_place(handle))
        in_place_will_truncate(&handle->save, size);
    if (size < handle->save.piece)
        handle->save.piece = 0;
    if (size < handle->save.hashed)
        writing_unseen(handle);
    if (!size) /* the program starts again */
        handle->save.error = 0;
    handle->presize = handle->written ? MIN(handle->presize, size) : size;
    if (handle->kind == HANDLE_TEMP && !handle->written && handle->save.place.has_store)
        helper_make_room(handle->save.place.dir, size);
}

int writing_synced(int fd, int result)
{
    GUARD(guard);
    AUTO_HANDLE struct handle *handle = guard.entered ? handle_of(fd) : NULL;
    if (!handle || handle->kind != HANDLE_SAVE)
        return result;
    writing_note_error(handle, result, NULL);
    return result < 0 ? result : closing_at_fsync(handle, fd);
}

void writing_may_change(int fd)
{
    before_unseen(fd, false);
}
