/* Keeps background work from taking the network from a drain: a save that waits in the spool is at
 * risk, and one that waits to be packed is not. */
#pragma once

#include "objects/pace.h"

struct drain_first {
    struct pace pace;
    const struct pace *inner;
    int64_t since;     /* when the drain that is under way was first seen; or 0 */
    int64_t went_on;   /* when the work last did; or 0 while it rests */
    int64_t rest_ends; /* even if the drain does not */
};

/* An upkeep's pace, around `inner`. While this host's spool drains, the work rests: for a minute
 * outright, and from then on for 19 parts of 20. Without a spool, it is `inner` itself. */
const struct pace *drain_first_start(struct drain_first *first, const struct pace *inner);
