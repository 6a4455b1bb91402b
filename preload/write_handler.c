#include "preload/write_handler.h"

#include "formats/hdf5.h"
#include "preload/guard.h"
#include "preload/libc/wrapper.h"
#include "preload/open_handler.h"
#include "preload/spool/going_direct.h"
#include "preload/spool/growing_temp_files.h"
#include "preload/spool/spool_waits.h"
#include "preload/spool/spooled_files.h"
#include "preload/spool/spooled_temp_files.h"
#include "preload/temp_files.h"
#include "save/in_place.h"
#include "sys/disk.h"
#include "sys/room.h"

#include <limits.h>

/* A bigger write is made in slices, so that the disk starts before the last byte is copied. They
 * end at multiples of this in the file, which lets the page cache use its largest folios. */
#define SLICE (2 * MIB)
#define WRITE_BACK_EVERY (8 * MIB)
#define BIG_WRITE (SLICE / 4)
#define REDOS_MAX 8

static uint64_t offset_of_write(int fd, off_t offset)
{
    off_t at = offset == AT_CURRENT_OFFSET ? lseek(fd, 0, SEEK_CUR) : offset;
    return MAX(at, 0);
}

static bool is_in_place(const struct open_file *file)
{
    return file->state == OPEN_SAVING && file->save.state != SAVE_STAGED;
}

/* To read and write is how a good file is updated, and also how the rest of a piece is added. The
 * first write shows which: the rest begins where the piece ends, or past it. */
static void continue_piece(int fd, off_t offset)
{
    AUTO_FREE char *path = NULL;
    uint64_t at;
    {
        QUICK_GUARD(guard);
        AUTO_OPEN_FILE struct open_file *file = guard.entered ? file_table_get(fd) : NULL;
        if (!file || !TAKE(file->may_continue, false) ||
            (at = offset_of_write(fd, offset)) < file->piece_end)
            return;
        if (at == file->save.event.before.size) /* it has sought the end */
            at = file->piece_end;
        path = strdup(file->save.place.path);
    }
    int saved = errno, inherited = fcntl(fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0;
    AUTO_CLOSE int piece = path ? open_handler_open_piece(path) : -1;
    if (piece >= 0 && dup3(piece, fd, inherited) >= 0 && offset == AT_CURRENT_OFFSET)
        lseek(fd, (off_t)at, SEEK_SET);
    errno = saved;
}

/* HDF5 writes its superblock when it makes a file, when it flushes and when it closes. A program
 * that goes on after a flush counts on what it has flushed, so a new file gets its name then. */
static void watch_for_flush(struct open_file *file, const struct iovec *parts, off_t offset)
{
    static const char SIGNATURE[] = "\x89HDF";
    if (hdf5_may_start_at(offset) && parts->iov_len >= strlen(SIGNATURE) && parts->iov_base &&
        memcmp(parts->iov_base, SIGNATURE, strlen(SIGNATURE)) == 0)
        file->superblocks++;
    else if (file->superblocks > 1 && !file->save.event.before.mode && open_file_still_staged(file))
        open_file_give_name(file);
}

/* Returns whether the file is ours alone, so that the write may be split. */
static bool before_write(int fd, const struct iovec *parts, uint64_t length, off_t offset)
{
    QUICK_GUARD(guard);
    AUTO_OPEN_FILE struct open_file *file = guard.entered ? file_table_get(fd) : NULL;
    if (!file)
        return false;
    if (file->spooled.may_begin && file->state == OPEN_TEMP)
        growing_temp_file_will_write(file, fd, length);
    if (file->state == OPEN_SPOOLED && length)
        spooled_file_will_write(file, length);
    if (file->save.state == SAVE_STAGED && length)
        watch_for_flush(file, parts, offset);
    if (is_in_place(file))
        in_place_will_write(&file->save, offset_of_write(fd, offset), length);
    return file->save.state == SAVE_STAGED || file->state == OPEN_TEMP ||
           file->state == OPEN_SPOOLED;
}

static void before_unseen(int fd, bool at_once)
{
    QUICK_GUARD(guard);
    AUTO_OPEN_FILE struct open_file *file = guard.entered ? file_table_get(fd) : NULL;
    if (!file)
        return;
    file->may_continue = false;
    if (file->state == OPEN_SPOOLED)
        spooled_file_will_write(file, 0);
    if (at_once)
        save_drop_running_hash(&file->save);
    if (is_in_place(file))
        in_place_will_write_unseen(&file->save);
}

static void hash_written(struct save *save, const struct iovec *parts, int count, uint64_t start,
                         uint64_t end)
{
    if (start != save->hashed)
        free(TAKE(save->hasher, NULL));
    for (; save->hasher && count > 0 && save->hashed < end; parts++, count--) {
        size_t length = MIN(parts->iov_len, end - save->hashed);
        hasher_add(save->hasher, parts->iov_base, length);
        save->hashed += length;
    }
}

/* Returns the error of an earlier write that has come to light, and cannot be mended. */
static int remember_written(struct open_file *file, int fd, const struct iovec *parts, int count,
                            size_t written, off_t offset)
{
    struct save *save = &file->save;
    bool keeps = save->kept.keeps && !is_in_place(file);
    if (!save->hasher && !keeps)
        return 0;
    uint64_t start =
        offset == AT_CURRENT_OFFSET ? (uint64_t)lseek(fd, 0, SEEK_CUR) - written : (uint64_t)offset;
    hash_written(save, parts, count, start, start + written);
    int result = keeps ? kept_writes_add(&save->kept, fd, parts, written, start) : 0;
    result = open_file_redo_writes(file, fd, 1, result);
    open_file_note_error(file, result, NULL);
    return result;
}

static bool will_be_synced(const struct open_file *file)
{
    return file->state == OPEN_SPOOLED ? settings()->spool_synced
                                       : !(file->save.event.flags & EVENT_BACKGROUND);
}

static ssize_t after_change(int fd, const struct iovec *parts, int count, ssize_t written,
                            off_t offset, bool copied)
{
    QUICK_GUARD(guard);
    AUTO_OPEN_FILE struct open_file *file = guard.entered ? file_table_get(fd) : NULL;
    const void *bytes = count > 0 ? parts->iov_base : NULL;
    if (file && written < 0)
        open_file_note_error(file, (int)written, bytes);
    if (!file || written <= 0)
        return written;
    /* The program has made the same write again, and this time it worked. */
    if (bytes && TAKE(file->failed_bytes, NULL) == bytes)
        file->save.error = 0;
    file->written += written;
    file->save.copied |= copied;
    if (is_in_place(file) && count > 0)
        in_place_has_written(
            &file->save, offset_of_write(fd, offset) - (offset == AT_CURRENT_OFFSET ? written : 0),
            written);
    if (file->written - file->flushed >= WRITE_BACK_EVERY && will_be_synced(file)) {
        /* Not the last slice, which the next write may go on with. */
        file->flushed = file->written / SLICE * SLICE;
        sync_file_range(fd, 0, (off_t)file->flushed, SYNC_FILE_RANGE_WRITE);
    }
    int result = count > 0 ? remember_written(file, fd, parts, count, written, offset) : 0;
    if (file->state == OPEN_SPOOLED && count == 0)
        file->room_assured -= written;
    if (spooled_file_has_placeholder(file))
        spooled_temp_file_written(file);
    if (result == 0 && file->state == OPEN_TEMP)
        result = temp_file_written(file, fd);
    return result < 0 ? result : written;
}

static bool has_left_failed_spool(int fd, int error)
{
    GUARD(guard);
    AUTO_OPEN_FILE struct open_file *file = guard.entered ? file_table_get(fd) : NULL;
    return file && file->state == OPEN_SPOOLED && going_direct_after_error(file, error);
}

bool write_handler_has_mended(struct room_tries *tries, int error, int fd, uint64_t bytes)
{
    if (!error_is_no_room(error))
        return file_table_state(fd) == OPEN_SPOOLED && has_left_failed_spool(fd, error);
    {
        GUARD(guard);
        AUTO_OPEN_FILE struct open_file *file = guard.entered ? file_table_get(fd) : NULL;
        const struct save *save = file ? &file->save : NULL;
        if (file && file->state == OPEN_SPOOLED)
            return spooled_file_make_room(file, bytes);
        if (save && save->kept.keeps && !save->kept.incomplete && !is_in_place(file))
            return tries->idle++ < REDOS_MAX &&
                   !open_file_redo_writes(file, fd, MAX(bytes, 1), error);
        /* Nothing is given up for a save that would fail further on all the same. */
        if (save && save->state == SAVE_STAGED)
            bytes =
                MAX(bytes, save->event.before.size - MIN(save->event.before.size, file->written));
        tries->saving = save;
    }
    return room_handler_retry_write(tries, error, fd, bytes);
}

/* `coming` is what the program's call has yet to write. */
static ssize_t write_part(int fd, const struct iovec *parts, int count, off_t offset,
                          uint64_t coming)
{
    struct room_tries tries = {0};
    ssize_t written;
    do
        written = room_handler_write_once(fd, parts, count, offset);
    while (written < 0 && write_handler_has_mended(&tries, (int)written, fd, coming));
    return after_change(fd, parts, count, written, offset, false);
}

static ssize_t write_rest(int fd, const struct iovec *parts, int count, off_t offset)
{
    return write_part(fd, parts, count, offset, parts->iov_len);
}

/* Returns where the write begins. */
static uint64_t prepare_big_write(int fd, uint64_t length, off_t offset)
{
    QUICK_GUARD(guard);
    AUTO_OPEN_FILE struct open_file *file = guard.entered ? file_table_get(fd) : NULL;
    off_t start = offset == AT_CURRENT_OFFSET ? lseek(fd, 0, SEEK_CUR) : offset;
    /* Not for any temp file: ext4 would no longer flush it at its rename, and we may not either. */
    if (file && start >= 0 &&
        (file->save.state == SAVE_STAGED || file->state == OPEN_SPOOLED || file->presize))
        room_reserve(fd, start, length);
    return MAX(start, 0);
}

ssize_t write_handler_write(int fd, const struct iovec *parts, int count, off_t offset)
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
    if (longest <= SLICE)
        return room_handler_finish(write_rest, fd, parts, count, offset,
                                   write_part(fd, parts, count, offset, length));
    ssize_t total = 0;
    for (int i = 0; i < count; i++)
        for (size_t done = 0; done < parts[i].iov_len;) {
            struct iovec slice = {(char *)parts[i].iov_base + done,
                                  MIN(parts[i].iov_len - done, SLICE - (start + total) % SLICE)};
            ssize_t written =
                write_part(fd, &slice, 1, offset == AT_CURRENT_OFFSET ? offset : offset + total,
                           length - total);
            /* A temp file whose sync has failed must not be renamed, so its error is told. */
            if (written <= 0)
                return total && file_table_state(fd) != OPEN_TEMP ? total : written;
            done += written;
            total += written;
        }
    return total;
}

void write_handler_before_other(int fd)
{
    before_unseen(fd, true);
}

void write_handler_after_other(int fd, ssize_t written, bool copied)
{
    after_change(fd, NULL, 0, written, AT_CURRENT_OFFSET, copied);
}

void write_handler_after_async(int fd, const void *bytes, int error)
{
    QUICK_GUARD(guard);
    AUTO_OPEN_FILE struct open_file *file = guard.entered ? file_table_get(fd) : NULL;
    if (file && error) {
        open_file_note_error(file, error, bytes);
    } else if (file && bytes && file->failed_bytes == bytes) { /* it was made again */
        file->failed_bytes = NULL;
        file->save.error = 0;
    }
}

void write_handler_before_truncate(int fd, uint64_t size)
{
    GUARD(guard);
    AUTO_OPEN_FILE struct open_file *file = guard.entered ? file_table_get(fd) : NULL;
    if (!file)
        return;
    file->may_continue = false;
    if (file->state == OPEN_SPOOLED)
        spooled_file_will_write(file, 0);
    else if (file->state == OPEN_TEMP && spool_is_set())
        spooled_temp_file_begin(file, fd, size);
    if (is_in_place(file))
        in_place_will_truncate(&file->save, size);
    if (size < file->save.piece)
        file->save.piece = 0;
    if (size < MAX(file->save.hashed, file->save.kept.end))
        save_drop_running_hash(&file->save);
    if (!size) /* the program starts again */
        file->save.error = 0;
    file->presize = file->written ? MIN(file->presize, size) : size;
    if (file->state == OPEN_TEMP && !file->written)
        room_expect(file->save.place.dir, size);
}

int write_handler_synced(int fd, int result)
{
    GUARD(guard);
    AUTO_OPEN_FILE struct open_file *file = guard.entered ? file_table_get(fd) : NULL;
    if (file && file->state == OPEN_SPOOLED && going_direct_after_error(file, result))
        result = file_sync(fd);
    result = file ? open_file_redo_writes(file, fd, 0, result) : result;
    if (!file || file->state < OPEN_SPOOLED)
        return result;
    open_file_note_error(file, result, NULL);
    if (result == 0 && file->state == OPEN_SPOOLED) {
        open_file_note_streams(file);
        spooled_file_synced(file);
    }
    return result < 0 || file->state != OPEN_SAVING ? result : open_file_synced(file, fd);
}

void write_handler_may_change(int fd)
{
    before_unseen(fd, false);
}

void write_handler_mapped(int fd, void *address)
{
    GUARD(guard);
    AUTO_OPEN_FILE struct open_file *file = guard.entered ? file_table_get(fd) : NULL;
    struct stat status;
    if (!file)
        return;
    open_file_mapped(file, address);
    /* A page for which there is no block ends the program with SIGBUS. */
    if (fstat(fd, &status) == 0 && file_room(&status) < (uint64_t)status.st_size)
        room_expect(file->save.place.dir, status.st_size - file_room(&status));
}

void write_handler_before_fwrite(int fd, uint64_t bytes)
{
    QUICK_GUARD(guard);
    AUTO_OPEN_FILE struct open_file *file = guard.entered ? file_table_get(fd) : NULL;
    bytes = MIN(bytes, INT64_MAX / 4);
    if (file && file->spooled.may_begin && file->state == OPEN_TEMP)
        growing_temp_file_will_write(file, fd, bytes);
    if (file && file->state == OPEN_SPOOLED)
        spooled_file_will_write(file, bytes);
    if (file && file->state != OPEN_SPOOLED && (file->room_assured -= (int64_t)bytes) < 0)
        file->room_assured = (int64_t)(room_require(file->save.place.dir, bytes, true) - bytes);
}

static bool keeps_writes(int fd)
{
    QUICK_GUARD(guard);
    AUTO_OPEN_FILE struct open_file *file = guard.entered ? file_table_get(fd) : NULL;
    bool keeps = file && file->save.kept.keeps && !is_in_place(file);
    if (keeps)
        file->save.copied = true;
    return keeps;
}

ssize_t write_handler_send(int fd, int from, off_t *offset, size_t length)
{
    struct stat status;
    if (!length || !keeps_writes(fd) || fstat(from, &status) < 0 || !S_ISREG(status.st_mode))
        return NOT_OURS;
    AUTO_FREE char *block = block_alloc(SLICE);
    off_t start = offset ? *offset : lseek(from, 0, SEEK_CUR);
    if (!block || start < 0)
        return NOT_OURS;
    ssize_t done = 0, result = 1;
    for (length = MIN(length, GIB); (size_t)done < length && result > 0; done += MAX(result, 0)) {
        result = file_read_upto(from, block, MIN(SLICE, length - done), start + done);
        if (result > 0)
            result = write_handler_write(fd, &(struct iovec){block, result}, 1, AT_CURRENT_OFFSET);
    }
    if (offset)
        *offset = start + done;
    else
        lseek(from, start + done, SEEK_SET);
    return done ? done : result;
}
