/* Removes from the packs what no kept content needs.
 * The caller holds the store's packing lease, and may be killed at any point. */
#pragma once

#include "objects/objects.h"

/* Gives back the space of all packed contents but `keep` (sorted by hash_compare), also where they
 * were the bases of kept ones. Merges small packs and drops unfinished ones. Works on a nearly
 * full disk. Leaves loose copies alone. */
int objects_collect(struct objects *objects, const hashes *keep, const struct pace *pace);
/* Its two parts: whether the packs, as last listed, hold anything else; and the merging. */
int objects_hold_garbage(struct objects *objects, const hashes *keep);
int objects_merge_packs(struct objects *objects, const struct pace *pace);
