/* Experiments: the series of checkpoints that replace or follow one another. They are derived from
 * all that was ever saved, so that later evidence corrects an early guess. */
#pragma once

#include "sets/act.h"
#include "sets/reasons.h"

/* A role, or all the roles of a step folder. It belongs to one experiment. */
struct series {
    const char *name;
    uint32_t experiment; /* from 1, in the order of their first saves; 0 if only ever found */
    enum tie tie;
    const struct series *tied_to; /* or NULL */

    /* The rest is experiments.c's own. */
    struct series *parent;
    const struct series *companion;
    uint64_t process;
    uint32_t first_version, last_version, experiment_folder;
    size_t visit, visit_before;
    bool repeats, resumed_from, saved;
};

/* `list` has the saves of all versions in order, each version's reads before its saves. The acts'
 * roles must outlast the result. */
int experiments_derive(const struct act *list, size_t count, struct experiments *experiments);
/* NULL for a file that follows its version, as a sidecar does. */
struct series *series_of(const struct experiments *experiments, const struct act *act);
