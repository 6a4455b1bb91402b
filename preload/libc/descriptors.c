/* The calls that close, copy, lock or map a descriptor. */
#include "preload/close_handler.h"
#include "preload/guard.h"
#include "preload/lock_handler.h"
#include "preload/write_handler.h"

#include <limits.h>
#include <sys/mman.h>

WRAP(int, close, (int fd))
{
    return closing_close(fd);
}

WRAP(int, __close, (int fd))
{
    return wrap_close(fd);
}

WRAP(int, fclose, (FILE * stream))
{
    int saved = errno, fd = stream ? fileno(stream) : -1;
    errno = saved;
    if (!table_kind(fd) || table_mark(fd, false))
        return NEXT(fclose)(stream);
    /* By now errno no longer says why an earlier write failed. */
    int error = writing_followed(fd) && ferror(stream) ? -EIO : 0;
    struct closing closing = closing_begin(fd);
    int result = NEXT(fclose)(stream);
    int committed = closing_end(&closing, result != 0 ? last_error() : error);
    return result != 0 ? result : shim_result(committed);
}

WRAP(int, close_range, (unsigned first, unsigned last, int flags))
{
    closing_range(first, last, flags);
    return NEXT(close_range)(first, last, flags);
}

WRAP(void, closefrom, (int first))
{
    closing_range(MAX(first, 0), UINT_MAX, 0);
    NEXT(closefrom)(first);
}

static int copied(int from, int copy)
{
    if (copy < 0 || (!table_kind(from) && !table_kind(copy)) || shim_in_vfork_child())
        return copy;
    if (table_kind(from) <= HANDLE_MARKED && table_mark(copy, table_kind(from)))
        return copy;
    GUARD(guard);
    if (guard.entered)
        closing_unseen(copy);
    AUTO_HANDLE struct handle *handle = guard.entered ? handle_of(from) : NULL;
    if (handle)
        table_attach(copy, handle, NULL);
    if (handle && copy <= STDERR_FILENO) /* stdio is behind these */
        writing_unseen(handle);
    return copy;
}

WRAP(int, dup, (int fd))
{
    return copied(fd, NEXT(dup)(fd));
}

static int replaced(int from, int result, struct closing *closing)
{
    if (result < 0)
        closing_abort(closing);
    else
        closing_end(closing, 0);
    return copied(from, result);
}

WRAP(int, dup3, (int from, int to, int flags))
{
    if (!table_kind(to) || from == to)
        return copied(from, NEXT(dup3)(from, to, flags));
    struct closing closing = closing_begin(to);
    return replaced(from, NEXT(dup3)(from, to, flags), &closing);
}

WRAP(int, dup2, (int from, int to))
{
    if (from == to)
        return NEXT(dup2)(from, to);
    if (!table_kind(to))
        return copied(from, NEXT(dup2)(from, to));
    struct closing closing = closing_begin(to);
    return replaced(from, NEXT(dup2)(from, to), &closing);
}

#define FCNTL(name)                                                                            \
    WRAP(int, name, (int fd, int command, ...))                                                \
    {                                                                                          \
        va_list args;                                                                          \
        va_start(args, command);                                                               \
        void *argument = va_arg(args, void *);                                                 \
        va_end(args);                                                                          \
        if (writing_followed(fd) && shim_result(locking_fcntl(fd, command, argument)) < 0)     \
            return -1;                                                                         \
        int result = NEXT(name)(fd, command, argument);                                        \
        return command == F_DUPFD || command == F_DUPFD_CLOEXEC ? copied(fd, result) : result; \
    }

FCNTL(fcntl)
FCNTL(fcntl64)

WRAP(int, flock, (int fd, int operation))
{
    if (writing_followed(fd) && shim_result(locking_flock(fd, operation)) < 0)
        return -1;
    return NEXT(flock)(fd, operation);
}

WRAP(int, lockf64, (int fd, int command, off_t length))
{
    struct flock range = {command == F_ULOCK ? F_UNLCK : F_WRLCK, SEEK_CUR, .l_len = length};
    if (writing_followed(fd) && command != F_TEST &&
        shim_result(locking_fcntl(fd, command == F_LOCK ? F_SETLKW : F_SETLK, &range)) < 0)
        return -1;
    return NEXT(lockf64)(fd, command, length);
}

WRAP(int, lockf, (int fd, int command, off_t length))
{
    return wrap_lockf64(fd, command, length);
}

/* Others may be meant to see a shared mapping's changes, so its file has its real name. */
static void mapped(int fd, void *address)
{
    GUARD(guard);
    AUTO_HANDLE struct handle *handle = guard.entered ? handle_of(fd) : NULL;
    if (!handle)
        return;
    writing_unseen(handle);
    if (handle->kind != HANDLE_SAVE)
        return;
    if (handle_still_staged(handle))
        staged_save_give_name(&handle->save);
    handle->save.changes.appends = handle->may_continue = false;
    in_place_will_write_unseen(&handle->save);
    if (!handle->mapping) {
        handle->mapping = address;
        handle_add_holders(handle, 1);
    }
    handle_publish(handle);
}

WRAP(void *, mmap, (void *address, size_t length, int protection, int flags, int fd, off_t offset))
{
    address = early.mmap(address, length, protection, flags, fd, offset);
    if (address != MAP_FAILED && (flags & (MAP_SHARED | MAP_ANONYMOUS)) == MAP_SHARED &&
        (protection & PROT_WRITE) && writing_followed(fd))
        mapped(fd, address);
    return address;
}

WRAP(void *, mmap64,
     (void *address, size_t length, int protection, int flags, int fd, off_t offset))
{
    return wrap_mmap(address, length, protection, flags, fd, offset);
}

WRAP(int, munmap, (void *address, size_t length))
{
    int result = early.munmap(address, length);
    if (result == 0 && address && table_may_map(address)) {
        GUARD(guard);
        AUTO_HANDLE struct handle *handle = guard.entered ? handle_mapped_at(address) : NULL;
        if (handle)
            closing_mapping(handle);
    }
    return result;
}
