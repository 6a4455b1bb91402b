/* The earlier sets that had the roles of some acts, from the ledger. */
#pragma once

#include "ledger/history.h"
#include "sets/act.h"

struct earlier_sets {
    struct earlier_set sets[EARLIER_SETS_MAX]; /* newest first */
    size_t count;
    acts acts;
};

/* It leaves out the versions that the acts themselves are in, and those of a launch with other
 * than `ranks` ranks, unless that is 0. */
int earlier_sets_of_acts(struct history *history, const struct act *list, size_t count,
                         uint32_t ranks, struct earlier_sets *past);
/* For all the roles of an experiment. */
int earlier_sets_of_experiment(struct history *history, uint32_t experiment,
                               struct earlier_sets *past);
void earlier_sets_free(struct earlier_sets *past);
#define AUTO_EARLIER_SETS CLEANUP(earlier_sets_free)
