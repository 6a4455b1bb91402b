/* Drops the optimizer state of old versions (ledger/dropped_state.h).
 *
 *   O1  A file is spared while it is live, or in a spared version of its own experiment.
 *   O2  State goes only on proof that it is an optimizer's, and that the weights stay.
 *   O3  What is left of a file is packed and durable before the ledger says that the rest is gone.
 */
#pragma once

#include "upkeep/packing_turn.h"
#include "upkeep/policy.h"

struct optimizer_pruning {
    /* Its `keep_optimizer` says which versions are spared. With NULL, all but the ordinary are. */
    const struct policy *policy;
    uid_t owner;    /* with NULL: whose versions they must be */
    uint64_t bytes; /* stop once about this much has gone */
    bool dry_run;

    version_numbers dropped; /* result; the caller frees it, even after a failure */
};

/* The oldest first. The room comes back with the next garbage_collect(). */
int optimizer_prune(struct turn *turn, struct optimizer_pruning *pruning);
