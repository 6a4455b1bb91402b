/* Which versions go, and in what order. It only chooses; prune.c removes. */
#pragma once

#include "upkeep/upkeep.h"

/* Those that `keep` and `keep_every` do not keep. */
int retention_by_count(struct history *history, const struct retention *rule,
                       version_numbers *doomed);
/* All that may go to make room, the first to go first. The second-newest and the last finite
 * version of each line come last, from `*last_resort` on. The newest and the tagged are never in
 * it. */
int retention_order(struct history *history, version_numbers *order, size_t *last_resort);
/* History must leave this much free: three times the newest set. */
uint64_t retention_floor(const struct history *history);
