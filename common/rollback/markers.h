/* A trainer may put an empty X-unfinished beside the checkpoint X while it writes or deletes that,
 * and passes over a checkpoint that has one. History has no markers, so a killed run's would
 * outlast the checkpoint's return. */
#pragma once

#include "rollback/rollback_plan.h"

/* Deletes the markers of the checkpoints that the plan has changed. */
void markers_clear(const struct history *history, const struct rollback_plan *plan);
