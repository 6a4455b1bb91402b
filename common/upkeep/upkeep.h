/* The slow work on a store: checking for NaNs, pruning and packing. It takes the leases that it
 * needs, and may be killed at any point. */
#pragma once

#include "upkeep/loose_packing.h"

/* What a command asks for, for the whole directory. With none of it, the stored policy applies. */
struct prune_rules {
    struct limits limits;
    uint64_t keep_every;
    int64_t older_than;
};

bool prune_rules_are_empty(const struct prune_rules *rules);

struct upkeep {
    struct prune_rules rules;
    bool dry_run;
    const struct pace *pace;
    bool yielding; /* give up with -EAGAIN when the packing lease is held or wanted */
    bool repeated; /* this process has done one before */

    /* Results: */
    struct loose_packing packing;
    version_numbers pruned, lost_optimizer;
    bool waits_for_room; /* some packs could not be rewritten yet */
};

/* Even after a failure. */
void upkeep_free(struct upkeep *upkeep);
#define AUTO_UPKEEP CLEANUP(upkeep_free)

/* Checks all that is new, applies the rules, packs, and makes room for one more checkpoint. */
int upkeep_pack(struct history *history, struct upkeep *upkeep);
/* Only checks, and applies the rules. */
int upkeep_prune(struct history *history, struct upkeep *upkeep);
/* For a save that waits: prunes until these bytes fit under the policy's `max-size`. */
int upkeep_admit(struct history *history, uint64_t bytes);
