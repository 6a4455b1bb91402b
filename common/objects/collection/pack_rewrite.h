/* Replaces packs by one that has what a sieve lets through. The new pack is checked and durable
 * before an old one goes. Call packs_sync() first. */
#pragma once

#include "objects/collection/rewrite_plan.h"

/* What rewriting a pack would do. */
struct directory_scan {
    bool empty, changed, rebases, holds_bases;
};

int pack_survey(const struct sieve *sieve, const struct place *pack,
                struct directory_scan *scanned);
/* The packs have the same readers, and the newest is last. Returns how many chunks got a new base
 * or none. */
int packs_rewrite(const struct sieve *sieve, const struct place *packs, size_t count);

/* These read a whole pack and check every checksum. `parts` starts empty. */
int pack_check_file(int fd, const struct place *pack, places *parts, const struct pace *pace);
int pack_check(struct catalog *catalog, const struct place *pack, const struct pace *pace);
/* Joins small packs, so that their number grows with the store's size and not with its age. */
int packs_merge(struct objects *objects, const struct pace *pace);
