/* open() and fopen(), under all their names. */
#include "preload/close_handler.h"
#include "preload/guard.h"
#include "preload/libc/wrapper.h"
#include "preload/lookup_handler.h"
#include "preload/open_handler.h"
#include "preload/write_handler.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>

static inline __attribute__((always_inline)) int open_to_write(int dir, const char *path, int flags,
                                                               mode_t mode)
{
    int saved = errno, fd = open_handler_open(dir, path, flags, mode);
    errno = saved;
    return fd == NOT_OURS ? libc.openat(dir, path, flags, mode) : wrapper_result(fd);
}

static inline __attribute__((always_inline)) int open_at(int dir, const char *path, int flags,
                                                         mode_t mode)
{
    if (!guard_may_enter() || !path)
        return libc.openat(dir, path, flags, mode);
    if ((flags & O_ACCMODE) != O_RDONLY || (flags & (O_CREAT | O_TRUNC))) {
        return RETRY_FOR_ROOM(open_to_write(dir, path, flags, mode), room_handler_retry_name, dir,
                              path);
    }
    char *found =
        lookup_handler_path(dir, path, LOOKUP_READ | (flags & O_NOFOLLOW ? 0 : LOOKUP_FOLLOW));
    if (!found) /* a tail call, which the cleanup below would rule out */
        return libc.openat(dir, path, flags, mode);
    AUTO_FOUND char *staged = found;
    return libc.openat(dir, staged, flags, mode);
}

#define MODE_AFTER(flags)                                                      \
    ({                                                                         \
        va_list args;                                                          \
        va_start(args, flags);                                                 \
        bool has_mode = ((flags)&O_CREAT) || ((flags)&O_TMPFILE) == O_TMPFILE; \
        mode_t mode = has_mode ? va_arg(args, mode_t) : 0;                     \
        va_end(args);                                                          \
        mode;                                                                  \
    })

// clang-format off
#define OPEN(name) WRAP(int, name, (const char *path, int flags, ...)) { return open_at(AT_FDCWD, path, flags, MODE_AFTER(flags)); }
#define OPEN_AT(name) WRAP(int, name, (int dir, const char *path, int flags, ...)) { return open_at(dir, path, flags, MODE_AFTER(flags)); }
#define OPEN_2(name) WRAP(int, name, (const char *path, int flags)) { return open_at(AT_FDCWD, path, flags, 0); }
#define OPEN_AT_2(name) WRAP(int, name, (int dir, const char *path, int flags)) { return open_at(dir, path, flags, 0); }
#define CREAT(name) WRAP(int, name, (const char *path, mode_t mode)) { return open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC, mode); }

OPEN(open) OPEN(open64) OPEN(__open) OPEN(__open64)
OPEN_AT(openat) OPEN_AT(openat64)
OPEN_2(__open_2) OPEN_2(__open64_2)
OPEN_AT_2(__openat_2) OPEN_AT_2(__openat64_2)
CREAT(creat) CREAT(creat64)

/* The flags of open() for a mode of fopen(), or -1. */
static int flags_of_mode(const char *mode)
// clang-format on
{
    if (!mode || !*mode || !strchr("rwa", *mode))
        return -1;
    int flags = *mode == 'r' ? O_RDONLY : O_WRONLY | O_CREAT | (*mode == 'w' ? O_TRUNC : O_APPEND);
    for (mode++; *mode && *mode != ','; mode++)
        if (*mode == '+')
            flags = (flags & ~O_ACCMODE) | O_RDWR;
        else
            flags |= *mode == 'x' ? O_EXCL : *mode == 'e' ? O_CLOEXEC : 0;
    return flags;
}

static FILE *adopt_stream(FILE *stream)
{
    if (stream && file_table_state(fileno(stream))) {
        QUICK_GUARD(guard);
        if (guard.entered)
            file_table_set_stream(fileno(stream), stream);
    }
    return stream;
}

WRAP(FILE *, fdopen, (int fd, const char *mode))
{
    if (file_table_follows_writes(fd) && flags_of_mode(mode) > O_RDONLY)
        write_handler_may_change(fd);
    return adopt_stream(NEXT(fdopen)(fd, mode));
}

/* fopen() opens by a way that reaches no wrapper, so a file to write is opened here. */
static int open_for_stream(const char *path, const char *mode)
{
    int flags = flags_of_mode(mode), saved = errno;
    int fd = guard_may_enter() && path && flags > 0 && (flags & O_ACCMODE) && !strchr(mode, ',')
                 ? open_handler_open(AT_FDCWD, path, flags, 0666)
                 : NOT_OURS;
    if (fd >= 0 && (flags & (O_APPEND | O_ACCMODE)) == (O_APPEND | O_WRONLY))
        lseek(fd, 0, SEEK_END);
    errno = saved;
    return fd;
}

static void close_quietly(int fd)
{
    int saved = errno;
    close(fd);
    errno = saved;
}

static FILE *open_stream(const char *path, const char *mode)
{
    int fd = open_for_stream(path, mode);
    if (fd == NOT_OURS) {
        AUTO_FOUND char *staged = lookup_handler_path(AT_FDCWD, path, LOOKUP_READ | LOOKUP_FOLLOW);
        return NEXT_AS(__typeof__(&open_stream), "fopen64")(staged ? staged : path, mode);
    }
    FILE *stream = wrapper_result(fd) < 0 ? NULL : wrap_fdopen(fd, mode);
    if (!stream && fd >= 0)
        close_quietly(fd);
    return stream;
}

WRAP(FILE *, fopen64, (const char *path, const char *mode))
{
    FILE *stream;
    RETRY_FOR_ROOM((stream = open_stream(path, mode)) ? 0 : -1, room_handler_retry_name, AT_FDCWD,
                   path);
    return stream;
}

ALIAS(FILE *, fopen, (const char *path, const char *mode), wrap_fopen64(path, mode));

WRAP(FILE *, freopen64, (const char *path, const char *mode, FILE *stream))
{
    struct closing closing = {0};
    if (path && file_table_state(fileno(stream))) {
        int error = fflush(stream) != 0 || ferror(stream) ? -EIO : 0;
        closing = close_handler_begin(fileno(stream));
        close_handler_end(&closing, error);
    }
    int fd = open_for_stream(path, mode);
    if (fd < 0) {
        AUTO_FOUND char *staged =
            fd == NOT_OURS ? lookup_handler_path(AT_FDCWD, path, LOOKUP_READ | LOOKUP_FOLLOW)
                           : NULL;
        /* An empty name fails, which closes the stream as a failed freopen must. */
        stream = NEXT(freopen64)(fd != NOT_OURS ? "" : staged ? staged : path, mode, stream);
        errno = fd == NOT_OURS ? errno : -fd;
        return stream;
    }
    /* The stream is set up on a harmless file, and then given ours. */
    char harmless[] = {mode[0], strchr(mode, '+') ? '+' : '\0', '\0'};
    if ((stream = NEXT(freopen64)("/dev/null", harmless, stream))) {
        dup3(fd, fileno(stream), flags_of_mode(mode) & O_CLOEXEC);
        write_handler_may_change(fileno(stream));
    }
    close_quietly(fd);
    return adopt_stream(stream);
}

ALIAS(FILE *, freopen, (const char *path, const char *mode, FILE *stream),
      wrap_freopen64(path, mode, stream));
