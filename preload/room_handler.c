#include "preload/room_handler.h"

#include "preload/guard.h"
#include "preload/libc/wrapper.h"
#include "sys/path.h"

#include <limits.h>
#include <stdio.h>

/* NULL unless it is a regular file in a folder. It need not have a name. */
static char *folder_of_file(int fd)
{
    struct stat file, folder;
    char link[40];
    AUTO_FREE char *path = NULL;
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (fstat(fd, &file) < 0 || !S_ISREG(file.st_mode) || path_read_link(AT_FDCWD, link, &path) < 0)
        return NULL;
    AUTO_FREE char *dir = path_folder(path);
    return dir && stat(dir, &folder) == 0 && folder.st_dev == file.st_dev ? TAKE(dir, NULL) : NULL;
}

/* On NFS the error may be of earlier bytes, which are lost, so the program must hear of it. */
bool room_handler_retry_write(struct room_tries *tries, int error, int fd, uint64_t bytes)
{
    GUARD(guard);
    AUTO_FREE char *dir = guard.entered && error_is_no_room(error) ? folder_of_file(fd) : NULL;
    return room_retry(tries, error, dir, bytes) && !str_equal(disk_kind(fd), "NFS");
}

bool room_handler_retry_allocation(struct room_tries *tries, int error, int fd, uint64_t end)
{
    GUARD(guard);
    struct stat status;
    AUTO_FREE char *dir = guard.entered && error_is_no_room(error) ? folder_of_file(fd) : NULL;
    return dir && fstat(fd, &status) == 0 &&
           room_retry(tries, error, dir, end - MIN(end, (uint64_t)status.st_blocks * 512));
}

bool room_handler_retry_name(struct room_tries *tries, int error, int dir, const char *path)
{
    GUARD(guard);
    AUTO_FREE char *real = NULL;
    AUTO_FREE char *plain =
        guard.entered && path && error_is_no_room(error) ? path_trimmed(path) : NULL;
    if (!plain || path_resolve(dir, plain, true, &real) < 0)
        return false;
    struct stat status;
    bool is_folder = stat(real, &status) == 0 && S_ISDIR(status.st_mode); /* as with O_TMPFILE */
    AUTO_FREE char *folder = is_folder ? strdup(real) : path_folder(real);
    return room_retry(tries, error, folder, 16 * KIB);
}

ssize_t room_handler_write_once(int fd, const struct iovec *parts, int count, off_t offset)
{
    typedef ssize_t writev_type(int, const struct iovec *, int);
    typedef ssize_t pwritev_type(int, const struct iovec *, int, off_t);
    typedef ssize_t pwrite_type(int, const void *, size_t, off_t);
    ssize_t written;
    if (offset == AT_CURRENT_OFFSET)
        written = count == 1 ? libc.write(fd, parts->iov_base, parts->iov_len)
                             : NEXT_AS(writev_type *, "writev")(fd, parts, count);
    else
        written = count == 1 ? NEXT_AS(pwrite_type *, "pwrite64")(fd, parts->iov_base,
                                                                  parts->iov_len, offset)
                             : NEXT_AS(pwritev_type *, "pwritev64")(fd, parts, count, offset);
    return written < 0 ? last_error() : written;
}

static uint64_t length_of(const struct iovec *parts, int count)
{
    uint64_t length = 0;
    for (int i = 0; i < count; i++)
        length += parts[i].iov_len;
    return length;
}

static ssize_t retry_write(int fd, const struct iovec *parts, int count, off_t offset,
                           ssize_t result)
{
    struct room_tries tries = {0};
    while (result < 0 && error_is_no_room((int)result) &&
           room_handler_retry_write(&tries, (int)result, fd, length_of(parts, count)))
        result = room_handler_write_once(fd, parts, count, offset);
    return result;
}

static ssize_t write_plainly(int fd, const struct iovec *parts, int count, off_t offset)
{
    return retry_write(fd, parts, count, offset, room_handler_write_once(fd, parts, count, offset));
}

ssize_t room_handler_after_write(int fd, const struct iovec *parts, int count, off_t offset,
                                 ssize_t result)
{
    return room_handler_finish(write_plainly, fd, parts, count, offset,
                               retry_write(fd, parts, count, offset, result));
}

static bool stopped_for_room(int fd, uint64_t rest)
{
    QUICK_GUARD(guard);
    AUTO_FREE char *dir = guard.entered ? folder_of_file(fd) : NULL;
    return room_go_on(dir, rest);
}

ssize_t room_handler_finish(file_writer *write, int fd, const struct iovec *parts, int count,
                            off_t offset, ssize_t done)
{
    uint64_t length = done > 0 ? length_of(parts, count) : 0, start = 0;
    if (done <= 0 || (uint64_t)done >= length || !stopped_for_room(fd, length - done))
        return done;
    int saved = errno;
    for (const struct iovec *part = parts; part < parts + count; start += part++->iov_len)
        while ((uint64_t)done < start + part->iov_len) {
            struct iovec rest = {(char *)part->iov_base + (done - start),
                                 start + part->iov_len - done};
            ssize_t written =
                write(fd, &rest, 1, offset == AT_CURRENT_OFFSET ? offset : offset + done);
            errno = saved;
            if (written <= 0)
                return done;
            done += written;
        }
    return done;
}

void room_handler_before_fwrite(int fd, uint64_t bytes)
{
    static int64_t assured;
    if (__atomic_sub_fetch(&assured, (int64_t)MIN(bytes, INT64_MAX / 4), __ATOMIC_RELAXED) >= 0)
        return;
    GUARD(guard);
    AUTO_FREE char *dir = guard.entered ? folder_of_file(fd) : NULL;
    uint64_t more = dir ? room_require(dir, bytes, false) - bytes : 0;
    __atomic_store_n(&assured, (int64_t)more, __ATOMIC_RELAXED);
}
