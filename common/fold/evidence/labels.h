/* Where training stood at a version, and its metrics: from a key in one of its files, else from a
 * name. */
#pragma once

#include "ledger/record_writing.h"

/* With `newest_only`, the files are of several checkpoints, and the latest is meant. */
struct progress label_changes(struct history *history, const changes *list, bool newest_only);
/* Gives the version, which has been staged, the metrics of these files, after those that are
 * `known` already. That may be NULL. */
int label_metrics(struct history *history, uint32_t number, const changes *list, bool newest_only,
                  const metrics *known);
