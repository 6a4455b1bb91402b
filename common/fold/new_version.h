/* Making a version of what a set has done and no version has yet. */
#pragma once

#include "fold/runs.h"

/* `list` are the acts, all from the logs, in order. `draft` has what the caller knows of the
 * version, and gets its number. Acts that changed nothing make no version. */
int version_make_from_acts(struct history *history, const struct logs *logs,
                           struct act *const *list, size_t count, struct version *draft);
