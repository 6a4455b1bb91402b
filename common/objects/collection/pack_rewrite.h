/* Replaces packs by one that has what the rules keep of them. The new pack is checked and durable
 * before an old one goes. Call pack_folder_sync() first. */
#pragma once

#include "objects/collection/rewrite_plan.h"

/* What rewriting a pack would do. */
struct rewrite_outcome {
    bool empty, changed, rebases, holds_bases;
};

int pack_rewrite_outcome(const struct rewrite_rules *rules, const struct part_place *pack,
                         struct rewrite_outcome *outcome);
/* The packs have the same readers, and the newest is last. Returns how many chunks got a new base
 * or none. */
int pack_rewrite(const struct rewrite_rules *rules, const struct part_place *packs, size_t count);
