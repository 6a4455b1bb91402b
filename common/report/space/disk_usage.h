/* What a store takes on disk, against what its versions hold; how fast its directory grows, and how
 * long the room will last. It only reads, and needs no lease. */
#pragma once

#include "ledger/history.h"
#include "store/space/store_size.h"
#include "sys/room.h"

struct disk_usage {
    uint64_t raw; /* the sum of the files that the kept versions saved */
    struct store_size size;
    struct room room;
};

int disk_usage_measure(const struct history *history, struct disk_usage *usage);

/* By the last few checkpoints. NAN is unknown, or for the last two, never. */
struct growth {
    double bytes;   /* a checkpoint, in history and live files together, under the stored policy */
    double seconds; /* between checkpoints */
    double checkpoints_left, seconds_left;
};

struct growth growth_estimate(struct history *history, const struct disk_usage *usage);
/* "1.2 GiB a checkpoint; at that rate ...". It appends nothing if the growth is unknown. */
void growth_put(struct buf *out, const struct growth *growth);
