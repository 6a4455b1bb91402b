/* The earlier sets that had the roles of some acts, from the ledger. */
#pragma once

#include "ledger/history.h"

struct past {
    struct past_set sets[PAST_SETS_MAX]; /* newest first */
    size_t count;
    acts acts;
};

/* It leaves out the versions that the acts themselves are in, and those of a launch with other
 * than `ranks` ranks, unless that is 0. */
int past_of_acts(struct history *history, const struct act *list, size_t count, uint32_t ranks,
                 struct past *past);
/* For all the roles of an experiment. */
int past_of_experiment(struct history *history, uint32_t experiment, struct past *past);
void past_free(struct past *past);
#define AUTO_PAST CLEANUP(past_free)
