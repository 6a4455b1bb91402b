/* Makes one entry real, by the protocol that the program's own call would have gone through. */
#pragma once

#include "upkeep/drain/turn.h"

/* -EAGAIN if the drain can go on without it, and -EBADMSG if its file is missing or damaged. Other
 * errors are those of stale_entry_check(), and of the change itself. */
int landing_make(struct drain_turn *turn);
/* For an entry that has landed: makes that durable, and takes it out of the spool. */
int landing_finish(struct drain_turn *turn);
