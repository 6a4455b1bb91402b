/* What every wrapper needs: how to be exported, and how to reach libc's own function. Nothing here
 * changes errno unless it says so. */
#pragma once

#include "sys/base.h"

/* The assembler name keeps us clear of the headers' own prototypes, inlines and redirections. */
#define WRAP(type, name, parameters)                                                   \
    __attribute__((visibility("default"))) type wrap_##name parameters __asm__(#name); \
    type wrap_##name parameters

/* Another name for a call that is wrapped already. It ends in a declaration, to take a semicolon.
 */
#define ALIAS(type, name, parameters, call) \
    WRAP(type, name, parameters)            \
    {                                       \
        return call;                        \
    }                                       \
    type wrap_##name parameters

#define NEXT_AS(type, name)                        \
    ({                                             \
        static void *cached;                       \
        (type) wrapper_next_symbol(&cached, name); \
    })
#define NEXT(name) NEXT_AS(__typeof__(&wrap_##name), #name)
/* For a function that libc has in several versions, of which we stand for the one given. */
#define NEXT_SINCE(type, name, version)                                         \
    ({                                                                          \
        static void *cached;                                                    \
        void *symbol = __atomic_load_n(&cached, __ATOMIC_RELAXED);              \
        (type)(symbol ? symbol : wrapper_find_version(&cached, name, version)); \
    })

#ifdef __x86_64__
#define FIRST_GLIBC "GLIBC_2.2.5"
#else
#define FIRST_GLIBC "GLIBC_2.17"
#endif

void *wrapper_find_symbol(void **cached, const char *name);
void *wrapper_find_version(void **cached, const char *name, const char *version);

static inline void *wrapper_next_symbol(void **cached, const char *name)
{
    void *symbol = __atomic_load_n(cached, __ATOMIC_RELAXED);
    return symbol ? symbol : wrapper_find_symbol(cached, name);
}

/* An allocator calls open, close, write and mmap while it holds its locks, and dlsym can allocate.
 * So the constructor looks these up, and until then they are system calls. */
struct libc_calls {
    int (*openat)(int dir, const char *path, int flags, ...);
    int (*close)(int fd);
    ssize_t (*write)(int fd, const void *bytes, size_t length);
    void *(*mmap)(void *address, size_t length, int protection, int flags, int fd, off_t offset);
    int (*munmap)(void *address, size_t length);
};

extern struct libc_calls libc;

/* For the constructor. */
void wrapper_find_libc(void);

/* Turns our result into libc's, and sets errno. Use it outside any guard. */
static inline int wrapper_result(int result)
{
    if (result < 0)
        errno = -result;
    return result < 0 ? -1 : result;
}

/* Returned by a handler that leaves the call to libc. */
#define NOT_OURS (-4096)
