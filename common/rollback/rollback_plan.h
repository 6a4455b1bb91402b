/* Works out which paths a rollback changes, and to what. Planning changes nothing; rollback.h
 * carries a plan out. */
#pragma once

#include "fold/fold.h"

struct step {
    struct track *track;
    const struct entry *from, *to; /* NULL for nothing */
};

struct rollback_plan {
    enum version_kind kind;
    uint32_t target; /* whose tree the steps lead to */
    uint32_t source; /* the version to call it by */
    uint32_t base;   /* if other files of the experiment stay, the version that they are of */
    uint32_t experiment;
    VEC(struct step) steps; /* by path */

    /* Results: */
    uint32_t before, after;
    const char *failed_path;
};

/* "remove", "restore" or "replace"; NULL if only a mode or a time changes. */
const char *step_action(const struct step *step);

void rollback_plan_free(struct rollback_plan *plan);
#define AUTO_ROLLBACK_PLAN CLEANUP(rollback_plan_free)

/* All need the ledger's lease. Plan after a fold with SCAN_ALL. */
int rollback_plan_make(struct history *history, const struct version *target,
                       struct rollback_plan *plan);
/* The same for the files at or below `paths` alone. `*split` is another file of one of their groups
 * that then stays behind, or NULL. */
int rollback_plan_paths(struct history *history, const struct version *target, const strings *paths,
                        struct rollback_plan *plan, const char **split);
/* The first writer in `fold` that is alive and not known to work on another experiment, or NULL. */
const struct live_writer *rollback_blocker(const struct history *history, const struct fold *fold,
                                           const struct rollback_plan *plan);
/* Adds a step for the path, if it is not as it is to be. */
int rollback_plan_add(struct rollback_plan *plan, struct track *track);
void rollback_plan_sort(struct rollback_plan *plan);
