/* Which versions go, and in what order. It only chooses; upkeep.c removes. */
#pragma once

#include "ledger/history.h"

struct retention {
    uint64_t keep;       /* the newest N of each experiment; 0 for no such rule */
    uint64_t keep_every; /* also each whose epoch, or else number, is a multiple of this */
    uint64_t max_size;
    uint64_t room; /* free bytes that a save is waiting for */
    bool dry_run;
};

typedef VEC(uint32_t) version_numbers;

/* Those that `keep` and `keep_every` do not keep. */
int retention_by_count(struct history *history, const struct retention *rule,
                       version_numbers *doomed);
/* All that may go to make room, the first to go first. The second-newest and the last finite
 * version of each experiment come last, from `*last_resort` on. The newest and the tagged are never
 * in it. */
int retention_order(struct history *history, version_numbers *order, size_t *last_resort);
/* History must leave this much free: three times the newest set. */
uint64_t retention_floor(const struct history *history);
