/* A command's wait for the drain, as its user sees it: a bar on a terminal, and elsewhere a plain
 * line now and then. Neither appears for a short wait. */
#pragma once

#include "spool/drainer.h"

/* A zeroed one has shown nothing. */
struct drain_progress {
    int64_t began, shown;
    uint64_t done;
};

/* The `step` of a drain_goal, whose context is a drain_progress. */
int drain_progress_step(void *progress, uint64_t done, uint64_t total);
void drain_progress_end(struct drain_progress *progress);
#define AUTO_DRAIN_PROGRESS CLEANUP(drain_progress_end)

/* As drainer_await(), with progress unless the goal has a step of its own. It passes on what the
 * drainer has to say. `why` is as in problem.h. */
int drain_wait(struct spool *spool, struct drain_goal goal, struct buf *why);
