/* What waits in the spools of other hosts, as a store's markers show it. */
#pragma once

#include "store/store.h"

/* Which of their entries are meant. */
struct spooled_elsewhere {
    const char *path; /* those that may touch it, as in marker_may_touch(); or NULL */
    bool inside;
    int64_t before; /* those that came before this time; or 0 */
};

/* How many there are. */
size_t other_spools_count(const struct store *store, struct spooled_elsewhere which);
/* Waits until those that there are now have drained. -ETIMEDOUT once their host has been silent for
 * the timeout, or has drained nothing for ten times as long. */
int other_spools_await(const struct store *store, struct spooled_elsewhere which);
