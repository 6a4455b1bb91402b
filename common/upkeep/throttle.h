/* Keeps background work from slowing a training that is busy on the processors. Idle priority is
 * not enough for that, since cores share caches and memory, and often more. */
#pragma once

#include "objects/objects.h"

struct throttle {
    struct pace pace;
    int hurry_pipe;
    int64_t worked; /* our processor time at the last rest */
    int64_t rested; /* in all */
    int64_t owed;   /* rest that is still to be taken */
    bool crowded;
    struct load {
        int64_t time, own, idle; /* when it was read; our time and the idle time since boot */
        long processors;
    } load;
};

/* For good, and for the programs that this process starts. */
void throttle_lower_priority(void);
/* An upkeep's pace that rests while the machine is crowded: for a minute in all, and beyond that
 * until there is something to read from `hurry_pipe`, or its other end is closed. */
const struct pace *throttle_start(struct throttle *throttle, int hurry_pipe);
