/* Tells that a ledger has not changed without listing it, which a long listing would do for each of
 * its names. It can only on a local disk, and once the ledger has been at rest for a moment. */
#pragma once

#include "store/store.h"

/* A zeroed one vouches for nothing. */
struct ledger_stamps {
    bool at_rest;
    int64_t mtimes[3];
};

/* If it is false, the caller must now read the ledger, or else zero `seen`. */
bool ledger_is_unchanged(const struct store *store, struct ledger_stamps *seen);
