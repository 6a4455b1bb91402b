/* When the shim may act. A wrapper goes straight to libc before our constructor has run, while this
 * thread is inside the shim (the core calls libc too, and so may a signal handler), and in the
 * child of a vfork. All other work is done inside a guard. */
#pragma once

#include "sys/base.h"

#define SHIM_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

extern bool guard_started;
extern SHIM_THREAD_LOCAL bool guard_inside;
/* This thread has called vfork(), and has not been seen to be the parent since. */
extern SHIM_THREAD_LOCAL bool guard_vforked;

/* The cheap test, which makes no system call. */
static inline bool guard_may_enter(void)
{
    return guard_started && !guard_inside;
}

bool guard_ask_if_vfork_child(void);

/* Costs the parent one system call for each vfork. */
static inline bool guard_in_vfork_child(void)
{
    return guard_vforked && guard_ask_if_vfork_child();
}

/* Marks this thread as inside the shim until the end of the scope, puts off its cancellation, and
 * then gives errno back. `entered` is false where the wrapper must keep out. */
struct guard {
    bool entered;
    int error, cancel_state;
};

struct guard guard_enter(void);
/* Without the system call that tells the child of a bare clone(), for work that would do no harm in
 * one. */
struct guard guard_enter_quickly(void);
void guard_leave(const struct guard *guard);
#define GUARD(name) CLEANUP(guard_leave) struct guard name = guard_enter()
#define QUICK_GUARD(name) CLEANUP(guard_leave) struct guard name = guard_enter_quickly()

/* Lets the threads of this process enter. The child of a fork calls it again. */
void guard_start(void);
