/* The right to do one kind of work in a store, for one process at a time on any host.
 *
 * On a local filesystem it is a flock. Elsewhere it is also a file that only one can make, and that
 * a thread keeps fresh. It passes on when its holder is known to be dead, or has been silent for
 * the timeout, so a paused holder may wake up without it: ask lease_check() before deleting
 * anything.
 */
#pragma once

#include "store/store.h"

/* Where both are needed, packing is taken first. */
#define LEASE_PACKING "packing"
#define LEASE_LEDGER "ledger"

struct lease {
    bool held;
    int lock;
    struct claim *claim; /* NULL on a local filesystem */
};

/* -EBUSY if it is held and `wait` is false. */
int lease_take(const struct store *store, const char *name, bool wait, struct lease *lease);
#define LEASE_WAIT_FOR_EVER INT64_MAX
/* The same, but it waits this long at most. */
int lease_take_within(const struct store *store, const char *name, int64_t patience,
                      struct lease *lease);
/* -ESTALE if it has passed to someone else. */
int lease_check(const struct lease *lease);
/* Whether a process of this host is waiting for it. */
bool lease_is_wanted(const struct store *store, const char *name);
/* How often it has been taken, on a shared filesystem. */
uint64_t lease_turns(const struct store *store, const char *name);
void lease_drop(struct lease *lease);
#define AUTO_LEASE CLEANUP(lease_drop)

/* Makes the lease's file, so that to take it later needs no room. */
void lease_prepare(const struct store *store, const char *name);
