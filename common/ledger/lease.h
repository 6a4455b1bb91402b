/* The right to do one kind of work in a store, for one process at a time on any host.
 *
 * On a local filesystem it is a flock, on NFS a claim (lease_claim.h), and elsewhere both. A claim
 * passes on when its holder is known to be dead, or has been silent for the timeout, so a paused
 * holder may wake up without it: ask lease_check() before deleting anything. */
#pragma once

#include "store/store.h"

/* Where both are needed, packing is taken first. */
#define LEASE_PACKING "packing"
#define LEASE_LEDGER "ledger"

struct lease {
    bool held;
    int lock;
    struct claim *claim;      /* NULL on a local filesystem */
    int64_t wanted_at, asked; /* on NFS, where a process that waits touches a file */
};

/* -EBUSY if it is held and `wait` is false. */
int lease_take(const struct store *store, const char *name, bool wait, struct lease *lease);
#define LEASE_WAIT_FOR_EVER INT64_MAX
/* The same, but it waits this long at most. */
int lease_take_within(const struct store *store, const char *name, int64_t patience,
                      struct lease *lease);
/* -ESTALE if it has passed to someone else. */
int lease_check(const struct lease *lease);
/* Whether it is a claim that is too young to have passed on. */
bool lease_is_sure(const struct lease *lease);
/* Whether a process is waiting for a packing lease that was taken without waiting. One on another
 * host may go unnoticed. */
bool lease_is_wanted(const struct store *store, struct lease *lease);
/* How often it had been taken by now, where claims count that; otherwise 0. */
uint64_t lease_generation(const struct lease *lease);
/* A time that an NFS server's clock has reached a moment ago; 0 elsewhere, or if it is not held. */
int64_t lease_server_time(const struct lease *lease);
/* True only if its last holder is known to have dropped it, and not to have died. */
bool lease_follows_release(const struct lease *lease);
/* The generation of its latest holder, on a shared filesystem. */
uint64_t lease_last_generation(const struct store *store, const char *name);
void lease_drop(struct lease *lease);
#define AUTO_LEASE CLEANUP(lease_drop)

/* Makes the lease's file, so that to take it later needs no room. */
void lease_prepare(const struct store *store, const char *name);
