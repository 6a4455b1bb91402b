/* A rank without the shim leaves no log, so its files seem to be missing from its launch's sets.
 * They show only as files that have appeared since the launch began, and that no log speaks of. */
#pragma once

#include "fold/runs.h"

/* For a set that has been found and is not recorded yet. If some of its ranks have no log, this
 * lists the set's folders. Where it finds such a rank's file, it posts one notice for the run, and
 * no group is broken for what it lacks. */
int unprotected_ranks_review(struct history *history, struct job *job);
