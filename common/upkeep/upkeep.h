/* The slow work on a store: checking for NaNs, packing and pruning. It takes the leases that it
 * needs, and may be killed at any point. */
#pragma once

#include "upkeep/retention.h"

/* From an upkeep's pace: it wants more rest, and is called again unless the work must stop. */
#define UPKEEP_RESTING 1

struct upkeep {
    struct retention retention;
    const struct pace *pace;
    bool yielding; /* give up with -EAGAIN when the packing lease is held or wanted */

    /* Results: */
    size_t packed, left_loose, failed;
    version_numbers pruned; /* the caller frees it, even after a failure */
};

/* Checks and packs all that is new, then applies retention and the space floor. */
int upkeep_pack(struct history *history, struct upkeep *upkeep);
/* The same without packing. */
int upkeep_prune(struct history *history, struct upkeep *upkeep);
