/* The calls that change a file through a descriptor. On any other file they cost one comparison. */
#include "preload/guard.h"
#include "preload/libc/wrapper.h"
#include "preload/write_handler.h"

static ssize_t size_result(ssize_t result)
{
    return result < 0 ? wrapper_result((int)result) : result;
}

WRAP(ssize_t, write, (int fd, const void *bytes, size_t length))
{
    if (!file_table_follows_writes(fd) || !guard_may_enter())
        return libc.write(fd, bytes, length);
    return size_result(
        write_handler_write(fd, &(struct iovec){(void *)bytes, length}, 1, AT_CURRENT_OFFSET));
}

ALIAS(ssize_t, __write, (int fd, const void *bytes, size_t length), wrap_write(fd, bytes, length));

WRAP(ssize_t, writev, (int fd, const struct iovec *parts, int count))
{
    if (!file_table_follows_writes(fd) || !guard_may_enter() || !parts)
        return NEXT(writev)(fd, parts, count);
    return size_result(write_handler_write(fd, parts, count, AT_CURRENT_OFFSET));
}

#define PWRITE(name)                                                                     \
    WRAP(ssize_t, name, (int fd, const void *bytes, size_t length, off_t offset))        \
    {                                                                                    \
        if (!file_table_follows_writes(fd) || !guard_may_enter() || offset < 0)          \
            return NEXT(name)(fd, bytes, length, offset);                                \
        return size_result(                                                              \
            write_handler_write(fd, &(struct iovec){(void *)bytes, length}, 1, offset)); \
    }

#define PWRITEV(name)                                                                     \
    WRAP(ssize_t, name, (int fd, const struct iovec *parts, int count, off_t offset))     \
    {                                                                                     \
        if (!file_table_follows_writes(fd) || !guard_may_enter() || !parts || offset < 0) \
            return NEXT(name)(fd, parts, count, offset);                                  \
        return size_result(write_handler_write(fd, parts, count, offset));                \
    }

/* A call that changes `fd`, by up to `length` bytes, without our seeing them. */
#define OTHER(type, name, parameters, arguments, length, copies)                   \
    WRAP(type, name, parameters)                                                   \
    {                                                                              \
        if (!file_table_follows_writes(fd))                                        \
            return NEXT(name) arguments;                                           \
        type result;                                                               \
        write_handler_before_other(fd);                                            \
        while ((result = NEXT(name) arguments) < 0 &&                              \
               write_handler_made_room(fd, MIN(length, 64 * MIB)))                 \
            continue;                                                              \
        write_handler_after_other(fd, result < 0 ? last_error() : result, copies); \
        return result;                                                             \
    }

/* These fail without losing a byte, so their errors are the program's business alone. */
#define RESIZE(name, parameters, arguments, before) \
    WRAP(int, name, parameters)                     \
    {                                               \
        if (file_table_follows_writes(fd))          \
            before;                                 \
        return NEXT(name) arguments;                \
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

#define PWRITEV2(name) OTHER(ssize_t, name, (int fd, const struct iovec *parts, int count, off_t offset, int flags), (fd, parts, count, offset, flags), MIB, false)
#define SENDFILE(name) OTHER(ssize_t, name, (int fd, int from, off_t *offset, size_t length), (fd, from, offset, length), length, true)
#define COPY(name) OTHER(ssize_t, name, (int from, off_t *in, int fd, off_t *out, size_t length, unsigned flags), (from, in, fd, out, length, flags), length, true)
PWRITEV2(pwritev2) PWRITEV2(pwritev64v2)
SENDFILE(sendfile) SENDFILE(sendfile64)
COPY(copy_file_range) COPY(splice)

#define TRUNCATE(name) RESIZE(name, (int fd, off_t size), (fd, size), write_handler_before_truncate(fd, size))
#define ALLOCATE(name) RESIZE(name, (int fd, int mode, off_t offset, off_t length), (fd, mode, offset, length), write_handler_before_other(fd))
#define POSIX_ALLOCATE(name) RESIZE(name, (int fd, off_t offset, off_t length), (fd, offset, length), write_handler_may_change(fd))
TRUNCATE(ftruncate) TRUNCATE(ftruncate64)
ALLOCATE(fallocate) ALLOCATE(fallocate64)
POSIX_ALLOCATE(posix_fallocate) POSIX_ALLOCATE(posix_fallocate64)
    // clang-format on
