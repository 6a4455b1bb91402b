#include "save/room/lost_writes.h"

#include "save/room/room_requests.h"
#include "store/stamp.h"
#include "sys/disk.h"
#include "sys/file.h"
#include "sys/notice.h"
#include "sys/path.h"

/* Write-back starts well within this, so the wait for the older half is seldom one. */
#define HALF_BYTES (16 * MIB)
#define BLOCK (256 * KIB)

static void half_free(struct kept_half *half)
{
    VEC_FREE(&half->ranges);
    buf_free(&half->bytes);
}

void kept_writes_free(struct kept_writes *kept)
{
    half_free(&kept->older);
    half_free(&kept->newer);
}

static int wait_for_server(int fd, const struct kept_half *half)
{
    uint64_t start = UINT64_MAX, end = 0;
    VEC_EACH (range, &half->ranges) {
        start = MIN(start, range->offset);
        end = MAX(end, range->offset + range->length);
    }
    return start >= end
               ? 0
               : sys_result(sync_file_range(fd, (off_t)start, (off_t)(end - start),
                                            SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE |
                                                SYNC_FILE_RANGE_WAIT_AFTER));
}

int kept_writes_add(struct kept_writes *kept, int fd, const struct iovec *parts, size_t length,
                    uint64_t offset)
{
    struct kept_half *newer = &kept->newer;
    kept->end = MAX(kept->end, offset + length);
    if (kept->incomplete)
        return 0;
    for (size_t left = length; left; left -= MIN(left, parts->iov_len), parts++)
        buf_add(&newer->bytes, parts->iov_base, MIN(left, parts->iov_len));
    struct kept_range *last = newer->ranges.count ? VEC_LAST(&newer->ranges) : NULL;
    if (last && last->offset + last->length == offset)
        last->length += length;
    else
        kept->incomplete |= VEC_PUSH(&newer->ranges, (struct kept_range){offset, length}) < 0;
    kept->incomplete |= newer->bytes.error < 0;
    if (newer->bytes.length < HALF_BYTES)
        return 0;
    int result = wait_for_server(fd, &kept->older);
    if (error_is_trouble(result))
        return result;
    /* Only of NFS is it known that this wait has every error told. */
    kept->unconfirmed |=
        kept->older.ranges.count && (result < 0 || !str_equal(disk_kind(fd), "NFS"));
    kept->older.ranges.count = 0;
    buf_truncate(&kept->older.bytes, 0);
    kept->older = TAKE(kept->newer, kept->older);
    return 0;
}

static int write_half(int fd, const struct kept_half *half)
{
    const char *bytes = half->bytes.data;
    VEC_EACH (range, &half->ranges) {
        TRY(file_write_exact(fd, bytes, range->length, range->offset));
        bytes += range->length;
    }
    return 0;
}

/* With `rewrite`, each block is written back as it was read. */
static int check_hash(int fd, const struct written_file *file, bool rewrite)
{
    AUTO_FREE struct hasher *hasher = hasher_new();
    AUTO_FREE char *block = block_alloc(BLOCK);
    if (!hasher || !block)
        return -ENOMEM;
    for (uint64_t at = 0, length; (length = MIN(BLOCK, file->size - at)); at += length) {
        TRY(file_read_exact(fd, block, length, at));
        hasher_add(hasher, block, length);
        if (rewrite)
            TRY(file_write_exact(fd, block, length, at));
    }
    return hash_equal(hasher_result(hasher), *file->hash) ? 0 : -EBADMSG;
}

int lost_writes_check(const struct written_file *file, int fd)
{
    return check_hash(fd, file, false);
}

static bool has_copy(const struct written_file *file)
{
    return file->kept && file->kept->keeps && !file->kept->incomplete;
}

static int write_again(int fd, const struct written_file *file)
{
    if (!has_copy(file)) {
        TRY(check_hash(fd, file, true));
        return file_sync(fd);
    }
    TRY(write_half(fd, &file->kept->older));
    TRY(write_half(fd, &file->kept->newer));
    TRY(file_sync(fd));
    return file->hash ? check_hash(fd, file, false) : 0;
}

/* Where the kept writes are all of the file from some point on; or UINT64_MAX. */
static uint64_t start_of_kept_tail(const struct kept_writes *kept)
{
    const struct kept_range *older = kept->older.ranges.items, *newer = kept->newer.ranges.items;
    size_t older_count = kept->older.ranges.count, newer_count = kept->newer.ranges.count;
    const struct kept_range *first = older_count ? older : newer,
                            *last = newer_count ? newer : older;
    bool one_run = older_count + newer_count && older_count <= 1 && newer_count <= 1 &&
                   (first == last || first->offset + first->length == last->offset) &&
                   last->offset + last->length == kept->end;
    return one_run ? first->offset : UINT64_MAX;
}

/* What is still on its way fails now, and not into the room that is about to be made. What will be
 * written again anyway is cut off, which leaves the pruning some room to work in. */
static uint64_t prepare_for_room(int fd, const struct written_file *file)
{
    struct stat status = {0};
    uint64_t size = MAX(file->size, file->kept ? file->kept->end : 0);
    uint64_t tail = has_copy(file) && file->hash ? start_of_kept_tail(file->kept) : UINT64_MAX;
    file_sync(fd);
    if (fstat(fd, &status) == 0 && tail < (uint64_t)status.st_size &&
        (uint64_t)status.st_size <= size + file->coming && ftruncate(fd, (off_t)tail) == 0)
        fstat(fd, &status);
    return file->coming + size - MIN(size, (uint64_t)status.st_blocks * 512);
}

int lost_writes_redo(const struct written_file *file, int fd, int error)
{
    if (!error_is_no_room(error))
        return error;
    struct stat before;
    struct room_tries tries = {.saving = true};
    AUTO_FREE char *dir = path_folder(file->path);
    AUTO_CLOSE int writer = file_open_at(AT_FDCWD, file->path, O_RDWR | O_NOFOLLOW, 0);
    if (writer < 0 || fstat(writer, &before) < 0 ||
        !(file->hash || (has_copy(file) && !file->kept->unconfirmed)))
        return error;
    int result = error;
    while (error_is_no_room(result) &&
           room_retry(&tries, result, dir, prepare_for_room(writer, file))) {
        result = write_again(writer, file);
        notice(NOTICE_DEBUG, "wrote '%s' again: %s", file->path, strerror(-result));
    }
    if (result < 0)
        return error;
    futimens(writer, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, before.st_mtim});
    if (fd >= 0) /* each descriptor is told once */
        file_sync(fd);
    return 0;
}

static __thread struct {
    struct stamp stamp;
    struct hash hash;
} last_closed __attribute__((tls_model("initial-exec")));

void lost_writes_note_closed(const char *path, struct hash hash, uint64_t size)
{
    last_closed.hash = hash;
    if (stamp_at(AT_FDCWD, path, &last_closed.stamp) < 0 || last_closed.stamp.size != size)
        last_closed.stamp = (struct stamp){0};
}

int lost_writes_redo_closed(const char *path, int fd, int error)
{
    struct stamp stamp;
    if (!error_is_no_room(error) || stamp_at(AT_FDCWD, path, &stamp) < 0 || !stamp.mode ||
        !stamp_unchanged(&stamp, &last_closed.stamp))
        return error;
    return lost_writes_redo(&(struct written_file){path, &last_closed.hash, .size = stamp.size}, fd,
                            error);
}
