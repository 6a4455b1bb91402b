/* A turn at a store's slow work: the packing lease, and a pace that stops the work when the lease
 * is lost, the store has gone, or someone else wants a turn. It must not move once it has begun. */
#pragma once

#include "ledger/history.h"

/* From the caller's pace: it wants more rest, and is called again unless the work must stop. */
#define TURN_RESTING 1

struct turn {
    struct history *history;
    struct pace pace;

    const struct pace *callers_pace;
    bool yielding;
    struct lease lease;
    int64_t checked;
};

/* -EAGAIN if the lease stays held for `patience`. With none, the work also gives up with -EAGAIN
 * as soon as the lease is wanted. */
int turn_begin(struct turn *turn, struct history *history, int64_t patience,
               const struct pace *pace);
void turn_end(struct turn *turn);
#define AUTO_TURN CLEANUP(turn_end)
