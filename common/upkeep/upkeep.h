/* The slow work: judging, packing and thinning. It takes the leases that it needs. */
#pragma once

#include "ledger/history.h"

struct retention {
    uint64_t keep;       /* the newest N of each line; 0 for no such rule */
    uint64_t keep_every; /* also each whose epoch, or else number, is a multiple of this */
    uint64_t max_size;
    uint64_t room; /* free bytes that a save is waiting for */
    bool dry_run;
};

typedef VEC(uint32_t) version_numbers;

/* From an upkeep's pace: it wants more rest, and is called again unless the work must stop. */
#define UPKEEP_RESTING 1

struct upkeep {
    struct retention retention;
    const struct pace *pace;
    bool yielding; /* give up with -EAGAIN when the packing lease is held or wanted */

    /* Results: */
    size_t packed, left_loose, failed;
    version_numbers pruned;
};

/* Judges and packs all that is new, then applies retention and the space floor. */
int history_pack(struct history *history, struct upkeep *upkeep);
/* Retention alone. */
int history_prune(struct history *history, struct upkeep *upkeep);

struct usage {
    uint64_t raw;    /* the sum of the files that the kept versions saved */
    uint64_t stored; /* the store's own blocks on disk */
    uint64_t shared; /* loose copies that are hard links to live files, which take no room */
    uint64_t loose_bytes, free;
};

int history_usage(const struct history *history, struct usage *usage);
