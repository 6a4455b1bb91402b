/* Putting what sets/ has concluded of a job's first set into the ledger: its version, which earlier
 * versions are parts of it, and its broken and doubtful groups. */
#pragma once

#include "fold/runs.h"

/* The set must not be open. It is taken out of the job, unless it only rests. */
int job_record_set(struct history *history, const struct logs *logs, struct job *job);
