/* The experiments that share a directory, which the JSON calls lines. sets/experiments.h derives
 * them from the whole ledger; this gives each version and entry its own. */
#pragma once

#include "ledger/history.h"
#include "sets/act.h"

/* Call it before going by any `experiment`, `followed` or `hidden`. It costs nothing unless
 * versions have come since. */
int experiments_update(struct history *history);
/* Decides what the bare-numbered folders are, by the ledger and by `more` that it lacks yet.
 * Returns whether the acts' names must be read anew. */
int experiments_judge_numbering(struct history *history, const acts *more);

/* The experiment that last changed this path, or 0. */
uint32_t experiment_owning(const struct history *history, const char *path);
/* The experiment that has this numbered folder for its own, or 0. */
uint32_t experiment_of_folder(const struct history *history, const char *folder);
/* The experiment of the run's latest version, or 0. */
uint32_t experiment_of_run(const struct history *history, const char *run);
/* The experiment's newest complete version before `before`, or NULL. It may be pruned. */
struct version *experiment_last_complete(const struct history *history, uint32_t experiment,
                                         uint32_t before);
/* The number of the experiment's newest version of any kind, or 0. */
uint32_t experiment_newest(const struct history *history, uint32_t experiment);
/* The file that had this entry's role in an earlier version, or NULL. */
const struct entry *experiment_previous_of_role(struct history *history, const struct entry *entry);
