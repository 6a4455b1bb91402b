/* Removing from the store what no version and no writer needs. These need the packing lease. */
#pragma once

#include "ledger/history.h"

/* With `spare_live`, a live file's content is kept by a link to it, not by a packed copy. */
int garbage_collect(struct history *history, bool spare_live, const struct pace *pace);
/* Keeps the newest `count` failed saves, and none older than a week. */
void garbage_trim_failed_saves(struct history *history, size_t count);
