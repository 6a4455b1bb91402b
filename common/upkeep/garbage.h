/* Removing from the store what no version and no writer needs. These need the packing lease. */
#pragma once

#include "ledger/history.h"

/* The contents of the files that are live now, sorted. */
int live_contents(const struct history *history, hashes *contents);
/* With `spare_live`, a live file's content is kept by a link to it, not by a packed copy. */
int garbage_collect(struct history *history, bool spare_live, const struct pace *pace);
/* Keeps the newest `count` failed saves, and none older than a week. Returns how many it removed.
 */
size_t garbage_trim_aside(struct history *history, size_t count);
