/* The rule that bounds a spool. It holds at most CKPTSAFE_SPOOL_MAX, and by default half of what
 * its disk would have free without it. A save that would pass that waits for the drain, and so does
 * one that finds the drain too far behind. No checkpoint is skipped. */
#pragma once

#include "spool/spool.h"
#include "sys/clock.h"

#define SPOOL_LAG_MAX (600 * SECOND)
#define SPOOL_ENTRIES_MAX 4096

struct spool_usage {
    uint64_t bytes, limit;
    uint64_t free; /* of those, what may still be written */
};

struct spool_usage spool_usage_measure(const struct spool *spool);

/* Waits until `bytes` more may be written. Returns how many may be before it need be asked again,
 * which is no less; or -ENOSPC if the drain cannot make that much room, and the save must go
 * direct. */
int64_t spool_room_await(struct spool *spool, uint64_t bytes);
/* Before a new entry in the directory: waits while the drain is too far behind. Errors are the
 * drain's. */
int spool_room_await_turn(struct spool *spool, const char *dir);
