/* What every wrapper needs: how to be exported, how to reach libc's own function, and when to keep
 * out of the way.
 *
 * A wrapper goes straight to libc before our constructor has run, while this thread is inside the
 * shim (the core calls libc too, and so may a signal handler), and in the child of a vfork. */
#pragma once

#include "sys/base.h"

/* The assembler name keeps us clear of the headers' own prototypes, inlines and redirections. */
#define WRAP(type, name, parameters)                                                   \
    __attribute__((visibility("default"))) type wrap_##name parameters __asm__(#name); \
    type wrap_##name parameters

#define NEXT_AS(type, name)                     \
    ({                                          \
        static void *cached;                    \
        (type) shim_next_symbol(&cached, name); \
    })
#define NEXT(name) NEXT_AS(__typeof__(&wrap_##name), #name)

void *shim_find_symbol(void **cached, const char *name);

static inline void *shim_next_symbol(void **cached, const char *name)
{
    void *symbol = __atomic_load_n(cached, __ATOMIC_RELAXED);
    return symbol ? symbol : shim_find_symbol(cached, name);
}

/* An allocator calls open, close, write and mmap while it holds its locks, and dlsym can allocate.
 * So the constructor looks these up, and until then they are system calls. */
struct early_calls {
    int (*openat)(int dir, const char *path, int flags, ...);
    int (*close)(int fd);
    ssize_t (*write)(int fd, const void *bytes, size_t length);
    void *(*mmap)(void *address, size_t length, int protection, int flags, int fd, off_t offset);
    int (*munmap)(void *address, size_t length);
};

extern struct early_calls early;

#define SHIM_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

extern bool shim_started;
extern SHIM_THREAD_LOCAL bool shim_inside;
/* This thread has called vfork(), and has not been seen to be the parent since. */
extern SHIM_THREAD_LOCAL bool shim_vforked;

/* The cheap test, which makes no system call. */
static inline bool shim_active(void)
{
    return shim_started && !shim_inside;
}

bool shim_ask_if_vfork_child(void);

/* Costs the parent one system call for each vfork. */
static inline bool shim_in_vfork_child(void)
{
    return shim_vforked && shim_ask_if_vfork_child();
}

/* Marks this thread as inside the shim until the end of the scope, puts off its cancellation, and
 * then gives errno back. `entered` is false where the wrapper must keep out. */
struct guard {
    bool entered;
    int error, cancel_state;
};

struct guard shim_enter(void);
/* Without the system call that tells the child of a bare clone(), for work that would do no harm in
 * one. */
struct guard shim_enter_quickly(void);
void shim_leave(const struct guard *guard);
#define GUARD(name) CLEANUP(shim_leave) struct guard name = shim_enter()
#define QUICK_GUARD(name) CLEANUP(shim_leave) struct guard name = shim_enter_quickly()

/* Turns our result into libc's. Use it outside any guard. */
static inline int shim_result(int result)
{
    if (result < 0)
        errno = -result;
    return result < 0 ? -1 : result;
}

/* Returned by a handler that leaves the call to libc. */
#define NOT_OURS (-4096)
