/* Makes one entry real, by the protocol that the program's own call would have gone through. */
#pragma once

#include "upkeep/drain/turn.h"

/* Errors are those of staged_copy_make(), of stale_entry_check(), and of the change itself. */
int landing_make(struct drain_turn *turn);
/* For an entry that has landed: makes that durable, and takes it out of the spool. */
int landing_finish(struct drain_turn *turn);
