/* The part of a lease that works across hosts: the file leases/NAME.GENERATION, which only one
 * process can make. The highest generation holds the lease, and a thread keeps it fresh. */
#pragma once

#include "store/store.h"

#define FOLDER_LEASES "leases"

struct claim;

/* One try. -EBUSY while the last claim's holder has not released it, is not known to be dead, and
 * has not been silent for the timeout. `name` must outlive the claim. */
int claim_take(const struct store *store, const char *name, struct claim **claim);
/* Looks at the last claim, which starts the wait for its holder's silence. Returns whether it has
 * been silent for the timeout. */
bool claim_watch(const struct store *store, const char *name);
/* 0 on a filesystem that may let two make one claim. */
uint64_t claim_generation(const struct claim *claim);
int64_t claim_server_time(const struct claim *claim);
bool claim_follows_release(const struct claim *claim);
bool claim_is_sure(const struct claim *claim);
/* -ESTALE if it has passed to someone else. */
int claim_check(const struct claim *claim);
void claim_release(struct claim *claim);
uint64_t claim_last_generation(const struct store *store, const char *name);
