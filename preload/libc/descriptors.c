/* The calls that close, copy, lock or map a descriptor. */
#include "preload/close_handler.h"
#include "preload/libc/wrapper.h"
#include "preload/lock_handler.h"
#include "preload/open_handler.h"
#include "preload/other_files.h"
#include "preload/spool/going_direct.h"
#include "preload/write_handler.h"
#include "sys/peek.h"

#include <limits.h>
#include <stdarg.h>
#include <sys/mman.h>

WRAP(int, close, (int fd))
{
    return close_handler_close(fd);
}

ALIAS(int, __close, (int fd), wrap_close(fd));

static int close_stream(FILE *stream, int fd);

WRAP(int, fclose, (FILE * stream))
{
    int saved = errno, fd = stream ? fileno(stream) : -1;
    errno = saved;
    if (!file_table_state(fd))
        return NEXT(fclose)(stream);
    char *other = other_files_closing(file_table_swap_pattern(fd, 0), fd);
    return other ? other_files_closed(other, close_stream(stream, fd)) : close_stream(stream, fd);
}

static int close_stream(FILE *stream, int fd)
{
    if (file_table_mark(fd, false))
        return NEXT(fclose)(stream);
    /* By now errno no longer says why an earlier write failed. */
    int error = file_table_follows_writes(fd) && ferror(stream) ? -EIO : 0;
    struct closing closing = close_handler_begin(fd);
    int result = NEXT(fclose)(stream);
    int committed = close_handler_end(&closing, result != 0 ? last_error() : error);
    return result != 0 && !closing.mended ? result : wrapper_result(committed);
}

WRAP(int, close_range, (unsigned first, unsigned last, int flags))
{
    close_handler_close_range(first, last, flags);
    return NEXT(close_range)(first, last, flags);
}

WRAP(void, closefrom, (int first))
{
    close_handler_close_range(MAX(first, 0), UINT_MAX, 0);
    NEXT(closefrom)(first);
}

WRAP(int, dup, (int fd))
{
    return open_handler_duplicated(fd, NEXT(dup)(fd));
}

static int after_replacing(int from, int result, struct closing *closing)
{
    if (result < 0)
        close_handler_abort(closing);
    else
        close_handler_end(closing, 0);
    return open_handler_duplicated(from, result);
}

WRAP(int, dup3, (int from, int to, int flags))
{
    if (!file_table_state(to) || from == to)
        return open_handler_duplicated(from, NEXT(dup3)(from, to, flags));
    struct closing closing = close_handler_begin(to);
    return after_replacing(from, NEXT(dup3)(from, to, flags), &closing);
}

WRAP(int, dup2, (int from, int to))
{
    if (from == to)
        return NEXT(dup2)(from, to);
    if (!file_table_state(to))
        return open_handler_duplicated(from, NEXT(dup2)(from, to));
    struct closing closing = close_handler_begin(to);
    return after_replacing(from, NEXT(dup2)(from, to), &closing);
}

#define FCNTL(name)                                                        \
    WRAP(int, name, (int fd, int command, ...))                            \
    {                                                                      \
        va_list args;                                                      \
        va_start(args, command);                                           \
        void *argument = va_arg(args, void *);                             \
        va_end(args);                                                      \
        if (command == F_SETLK || command == F_SETLKW)                     \
            peek_note_lock(fd);                                            \
        if (file_table_follows_writes(fd) &&                               \
            wrapper_result(lock_handler_fcntl(fd, command, argument)) < 0) \
            return -1;                                                     \
        int result = NEXT(name)(fd, command, argument);                    \
        return command == F_DUPFD || command == F_DUPFD_CLOEXEC            \
                   ? open_handler_duplicated(fd, result)                   \
                   : result;                                               \
    }

FCNTL(fcntl)
FCNTL(fcntl64)

WRAP(int, flock, (int fd, int operation))
{
    if (file_table_follows_writes(fd) && wrapper_result(lock_handler_flock(fd, operation)) < 0)
        return -1;
    return NEXT(flock)(fd, operation);
}

WRAP(int, lockf64, (int fd, int command, off_t length))
{
    struct flock range = {command == F_ULOCK ? F_UNLCK : F_WRLCK, SEEK_CUR, .l_len = length};
    peek_note_lock(fd);
    if (file_table_follows_writes(fd) && command != F_TEST &&
        wrapper_result(lock_handler_fcntl(fd, command == F_LOCK ? F_SETLKW : F_SETLK, &range)) < 0)
        return -1;
    return NEXT(lockf64)(fd, command, length);
}

ALIAS(int, lockf, (int fd, int command, off_t length), wrap_lockf64(fd, command, length));

WRAP(void *, mmap, (void *address, size_t length, int protection, int flags, int fd, off_t offset))
{
    bool writes = (flags & (MAP_SHARED | MAP_ANONYMOUS)) == MAP_SHARED &&
                  (protection & PROT_WRITE) && file_table_follows_writes(fd);
    if (writes && file_table_state(fd) == OPEN_SPOOLED)
        going_direct_before_call(fd);
    address = libc.mmap(address, length, protection, flags, fd, offset);
    if (address != MAP_FAILED && writes)
        write_handler_mapped(fd, address);
    return address;
}

ALIAS(void *, mmap64,
      (void *address, size_t length, int protection, int flags, int fd, off_t offset),
      wrap_mmap(address, length, protection, flags, fd, offset));

WRAP(int, munmap, (void *address, size_t length))
{
    int result = libc.munmap(address, length);
    if (result == 0 && address && file_table_may_map(address))
        close_handler_unmapped(address);
    return result;
}
