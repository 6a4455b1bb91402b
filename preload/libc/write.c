/* The calls that change a file through a descriptor. On any other file they cost two comparisons.
 */
#include "preload/guard.h"
#include "preload/libc/wrapper.h"
#include "preload/write_handler.h"

static ssize_t size_result(ssize_t result)
{
    return result < 0 ? wrapper_result((int)result) : result;
}

/* For a file that we do not follow, after a write that may have failed or stopped short. */
static ssize_t after_plain(int fd, const struct iovec *parts, int count, off_t offset,
                           ssize_t result)
{
    if (!guard_may_enter() || (result < 0 && !error_is_no_room(-errno)))
        return result;
    return size_result(
        room_handler_after_write(fd, parts, count, offset, result < 0 ? last_error() : result));
}

static inline ssize_t after_plain_bytes(int fd, const void *bytes, size_t length, off_t offset,
                                        ssize_t result)
{
    return (size_t)result == length
               ? result
               : after_plain(fd, &(struct iovec){(void *)bytes, length}, 1, offset, result);
}

WRAP(ssize_t, write, (int fd, const void *bytes, size_t length))
{
    if (!file_table_follows_writes(fd) || !guard_may_enter())
        return after_plain_bytes(fd, bytes, length, AT_CURRENT_OFFSET,
                                 libc.write(fd, bytes, length));
    return size_result(
        write_handler_write(fd, &(struct iovec){(void *)bytes, length}, 1, AT_CURRENT_OFFSET));
}

ALIAS(ssize_t, __write, (int fd, const void *bytes, size_t length), wrap_write(fd, bytes, length));

WRAP(ssize_t, writev, (int fd, const struct iovec *parts, int count))
{
    if (!file_table_follows_writes(fd) || !guard_may_enter() || !parts)
        return after_plain(fd, parts, count, AT_CURRENT_OFFSET, NEXT(writev)(fd, parts, count));
    return size_result(write_handler_write(fd, parts, count, AT_CURRENT_OFFSET));
}

#define PWRITE(name)                                                                     \
    WRAP(ssize_t, name, (int fd, const void *bytes, size_t length, off_t offset))        \
    {                                                                                    \
        if (!file_table_follows_writes(fd) || !guard_may_enter() || offset < 0)          \
            return after_plain_bytes(fd, bytes, length, offset,                          \
                                     NEXT(name)(fd, bytes, length, offset));             \
        return size_result(                                                              \
            write_handler_write(fd, &(struct iovec){(void *)bytes, length}, 1, offset)); \
    }

#define PWRITEV(name)                                                                           \
    WRAP(ssize_t, name, (int fd, const struct iovec *parts, int count, off_t offset))           \
    {                                                                                           \
        if (!file_table_follows_writes(fd) || !guard_may_enter() || !parts || offset < 0)       \
            return after_plain(fd, parts, count, offset, NEXT(name)(fd, parts, count, offset)); \
        return size_result(write_handler_write(fd, parts, count, offset));                      \
    }

/* A call that changes `fd`, by up to `length` bytes, without our seeing them. */
#define OTHER(name, arguments, length, copies)                                          \
    ({                                                                                  \
        bool followed = file_table_follows_writes(fd);                                  \
        if (followed)                                                                   \
            write_handler_before_other(fd);                                             \
        ssize_t result =                                                                \
            RETRY_FOR_ROOM(NEXT(name) arguments, write_handler_has_mended, fd, length); \
        if (followed)                                                                   \
            write_handler_after_other(fd, result < 0 ? last_error() : result, copies);  \
        result;                                                                         \
    })

#define SENDFILE(name)                                                                             \
    WRAP(ssize_t, name, (int fd, int from, off_t *offset, size_t length))                          \
    {                                                                                              \
        ssize_t sent = file_table_follows_writes(fd)                                               \
                           ? write_handler_send(fd, from, offset, length)                          \
                           : NOT_OURS;                                                             \
        return sent != NOT_OURS ? size_result(sent)                                                \
                                : OTHER(name, (fd, from, offset, length), MIN(length, MIB), true); \
    }

/* These fail without losing a byte, so an error that remains is the program's business alone. */
#define TRUNCATE(name)                               \
    WRAP(int, name, (int fd, off_t size))            \
    {                                                \
        if (file_table_follows_writes(fd))           \
            write_handler_before_truncate(fd, size); \
        return NEXT(name)(fd, size);                 \
    }

#define ALLOCATE(name)                                                                             \
    WRAP(int, name, (int fd, int mode, off_t offset, off_t length))                                \
    {                                                                                              \
        if (file_table_follows_writes(fd))                                                         \
            write_handler_before_other(fd);                                                        \
        return RETRY_FOR_ROOM(NEXT(name)(fd, mode, offset, length), room_handler_retry_allocation, \
                              fd, offset + length);                                                \
    }

#define POSIX_ALLOCATE(name)                                                       \
    WRAP(int, name, (int fd, off_t offset, off_t length))                          \
    {                                                                              \
        struct room_tries tries = {0};                                             \
        int error;                                                                 \
        if (file_table_follows_writes(fd))                                         \
            write_handler_may_change(fd);                                          \
        while ((error = NEXT(name)(fd, offset, length)) &&                         \
               room_handler_retry_allocation(&tries, -error, fd, offset + length)) \
            continue;                                                              \
        return error;                                                              \
    }

/* fileno() would set errno for a stream that has no descriptor. */
#define FWRITE(name)                                                                 \
    WRAP(size_t, name, (const void *bytes, size_t size, size_t count, FILE *stream)) \
    {                                                                                \
        if (stream && file_table_follows_writes(stream->_fileno))                    \
            write_handler_before_fwrite(stream->_fileno, size *count);               \
        else if (stream && size * count >= LARGE_FWRITE)                             \
            room_handler_before_fwrite(stream->_fileno, size *count);                \
        return NEXT(name)(bytes, size, count, stream);                               \
    }

#define SYNC(name)                                                                \
    WRAP(int, name, (int fd))                                                     \
    {                                                                             \
        int result = NEXT(name)(fd);                                              \
        return file_table_follows_writes(fd)                                      \
                   ? wrapper_result(write_handler_synced(fd, sys_result(result))) \
                   : result;                                                      \
    }

// clang-format off
PWRITE(pwrite) PWRITE(pwrite64) PWRITE(__pwrite64)
PWRITEV(pwritev) PWRITEV(pwritev64)
SYNC(fsync) SYNC(fdatasync)

#define PWRITEV2(name) WRAP(ssize_t, name, (int fd, const struct iovec *parts, int count, off_t offset, int flags)) { return OTHER(name, (fd, parts, count, offset, flags), MIB, false); }
#define COPY(name) WRAP(ssize_t, name, (int from, off_t *in, int fd, off_t *out, size_t length, unsigned flags)) { return OTHER(name, (from, in, fd, out, length, flags), MIN(length, MIB), true); }
PWRITEV2(pwritev2) PWRITEV2(pwritev64v2)
SENDFILE(sendfile) SENDFILE(sendfile64)
COPY(copy_file_range) COPY(splice)

FWRITE(fwrite) FWRITE(fwrite_unlocked)
TRUNCATE(ftruncate) TRUNCATE(ftruncate64)
ALLOCATE(fallocate) ALLOCATE(fallocate64)
POSIX_ALLOCATE(posix_fallocate) POSIX_ALLOCATE(posix_fallocate64)
    // clang-format on
