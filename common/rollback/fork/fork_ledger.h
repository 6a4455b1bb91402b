/* The ledger of a fork: the original's records up to a version, and later ones about those
 * versions, of whatever type. A record is about the version in its `n`.
 *
 * Versions keep their numbers, so one of another experiment stays as a pruned blank. Runs get new
 * names, since directories that share a run are taken to hold parts of the same checkpoints, and
 * would be recovered and rolled back together. */
#pragma once

#include "ledger/history.h"

/* `fork` is empty and locked. With a scope, its paths start there. */
int fork_ledger_stage(const struct history *original, const struct version *last,
                      struct history *fork);
/* Prunes the versions of `fork` from `first` up to, but not including, `end`. */
int fork_ledger_stage_pruned(struct history *fork, uint32_t first, uint32_t end);
