#include "preload/guard.h"

#include <pthread.h>

bool guard_started;
SHIM_THREAD_LOCAL bool guard_inside, guard_vforked;
static pid_t owner;

void guard_start(void)
{
    owner = getpid();
    guard_started = true;
}

bool guard_ask_if_vfork_child(void)
{
    return guard_vforked = getpid() != owner;
}

struct guard guard_enter_quickly(void)
{
    struct guard guard = {.entered = guard_may_enter() && !guard_in_vfork_child(), .error = errno};
    if (guard.entered) {
        guard_inside = true;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard.cancel_state);
    }
    return guard;
}

struct guard guard_enter(void)
{
    return guard_may_enter() && getpid() == owner ? guard_enter_quickly()
                                                  : (struct guard){.error = errno};
}

void guard_leave(const struct guard *guard)
{
    if (guard->entered) {
        pthread_setcancelstate(guard->cancel_state, NULL);
        guard_inside = false;
    }
    errno = guard->error;
}
