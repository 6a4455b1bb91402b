/* How long work tells its caller of its progress, and lets the caller delay or stop it. */
#pragma once

#include <stdint.h>

/* Called every few MiB of long work, and before anything is deleted, with the raw bytes handled
 * since the last call. A negative result stops the work and is returned. It runs in the calling
 * thread. May be NULL. */
struct pace {
    int (*step)(void *context, uint64_t bytes);
    void *context;
};

static inline int pace_step(const struct pace *pace, uint64_t bytes)
{
    return pace && pace->step ? pace->step(pace->context, bytes) : 0;
}

/* A pace that remembers having stopped the work, which is then no fault of the copy being read. */
struct watched_pace {
    struct pace pace;
    const struct pace *inner;
    int stopped;
};

void pace_watch(struct watched_pace *watched, const struct pace *inner);
