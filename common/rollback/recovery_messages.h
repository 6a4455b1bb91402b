/* What recovery says of a flagged group, as a notice: the reason, what was done, and the command
 * that would do otherwise. */
#pragma once

#include "rollback/rollback_plan.h"

/* `plan` has been carried out. */
void recovery_tell_put_back(const struct history *history, const struct flagged_group *flagged,
                            const struct rollback_plan *plan);
/* `why` says why a broken group cannot go back. It is NULL for a doubtful one. */
void recovery_tell_left_alone(const struct history *history, const struct flagged_group *flagged,
                              const char *why);
