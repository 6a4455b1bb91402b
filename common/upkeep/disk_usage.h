/* What a store takes on disk, against what its versions hold. It only reads, and needs no lease. */
#pragma once

#include "ledger/history.h"

struct disk_usage {
    uint64_t raw;    /* the sum of the files that the kept versions saved */
    uint64_t stored; /* the store's own blocks on disk */
    uint64_t shared; /* loose copies that are hard links to live files, which take no room */
    uint64_t loose_bytes, free;
};

int disk_usage_measure(const struct history *history, struct disk_usage *usage);
