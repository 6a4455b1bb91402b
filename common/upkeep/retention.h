/* Which versions a count or an age does not keep, and the removal of chosen versions. */
#pragma once

#include "upkeep/packing_turn.h"
#include "upkeep/policy.h"

/* A version stays if any of these that is set keeps it. */
struct retention {
    const struct policy *policy; /* its `keep` and `keep_best` */
    uint64_t keep_every;         /* each whose epoch, or else number, is a multiple of this */
    int64_t keep_for;            /* each that is no older */
};

typedef int version_chooser(struct history *history, const void *rule, version_numbers *doomed);

/* `rule` is a struct retention. */
version_chooser retention_choose;

/* Prunes what `choose` gives under the ledger's lease, and appends that to `pruned`. The room comes
 * back with the next garbage_collect(). A dry run changes the history in memory alone. */
int retention_prune(struct turn *turn, version_chooser *choose, const void *rule, bool dry_run,
                    version_numbers *pruned);
