/* Keeps a store to `max-size`. Failed saves and leftovers go first, then second copies of the older
 * live files, and then the oldest versions. A job's own limit is on its experiment's share. */
#pragma once

#include "upkeep/retention.h"

struct size_limit {
    const struct policy *policy;
    uint64_t coming; /* bytes that are about to be added */
    bool dry_run;    /* which can only go by the average */
};

/* Appends the versions that it prunes. */
int size_limit_enforce(struct turn *turn, const struct size_limit *limit, version_numbers *pruned);
/* How many more bytes the store may take. */
int size_limit_slack(struct history *history, const struct policy *policy, uint64_t *slack);
