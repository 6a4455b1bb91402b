/* Conventions of the whole core.
 *
 * A function that can fail returns 0 (or a count, or a descriptor) or -errno. Damaged stored data
 * is -EBADMSG. The core neither prints nor exits, and survives any failed allocation. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* The result of a comparison function, for two numbers. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)

/* Returns from the calling function if `call` failed. */
#define TRY(call)               \
    do {                        \
        int64_t tried = (call); \
        if (tried < 0)          \
            return (int)tried;  \
    } while (0)

/* The error of the libc call that has just failed. */
static inline int last_error(void)
{
    int error = -errno;
    return error < 0 ? error : -EIO;
}

/* Turns the result of a libc call into ours. */
static inline int sys_result(int result)
{
    return result < 0 ? last_error() : result;
}

static inline void cleanup_free(void *pointer)
{
    int saved = errno;
    free(*(void **)pointer);
    errno = saved;
}

static inline void cleanup_close(const int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    errno = saved;
}

/* A variable may exist only to be cleaned up, as the descriptor of a lock does. */
#define CLEANUP(function) __attribute__((cleanup(function), unused))
#define AUTO_FREE CLEANUP(cleanup_free)
#define AUTO_CLOSE CLEANUP(cleanup_close)

/* Takes a value away from a variable that would clean it up. */
#define TAKE(variable, empty)                    \
    ({                                           \
        __typeof__(variable) taken = (variable); \
        (variable) = (empty);                    \
        taken;                                   \
    })

static inline bool str_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool str_starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool str_ends(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && memcmp(text + length - tail, suffix, tail) == 0;
}
