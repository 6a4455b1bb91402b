/* Which of a run's writers save their checkpoints together. A script or a sweep starts many
 * processes: its ranks and its short-lived children make one job, and each long-lived process with
 * weights of its own makes another. So does each restart of the ranks. No set spans two jobs. */
#pragma once

#include "sets/act.h"

/* Gives each writer its `job`, below `writer_count + 1`. */
int jobs_divide(const struct act *list, size_t count, struct run_writer *writers,
                size_t writer_count);
