/* What this process has left to the spool, as far as its later calls build on it. If the spool is
 * lost (lost_spool.h):
 *
 * - Removed names are back. They stay, since their successors may be lost too. Only one that is in
 *   the way of a later call is removed again, so that the call does not fail.
 * - A temp folder lacks files. It can still be renamed, but those then count as failed saves. */
#pragma once

#include "preload/name_handler.h"
#include "spool/entry.h"

/* For an entry that has got its turn, inside a guard. `removed` is what a removal is of. */
void lost_changes_note(const struct spool_entry *entry, const struct stamp *removed);
void lost_changes_after_fork(void);

/* For a call that has failed with `error` on this name: the paths to remove before it is made
 * again, in order. Returns whether there are any. */
bool lost_changes_in_the_way(struct at name, int error, strings *paths);
/* After a rename. If it has not `worked`, for want of its source, a loss that explains that is
 * told. */
void lost_changes_follow_rename(struct at from, struct at to, bool worked);
