/* The way out for entries that can never land, which only a person can know. */
#pragma once

#include "spool/spool.h"

/* Sets aside each entry that has failed to drain, with all that follow it in its directory: one of
 * those may delete what it was to succeed. Only those that concern `dir`, unless that is NULL.
 *
 * It stops the drainer, and leaves this process with an owner's settings. It refuses while one of
 * the owners is alive, which counts on its saves. `why` is as in problem.h. */
int failing_entries_set_aside(struct spool *spool, const char *dir, struct buf *why);
