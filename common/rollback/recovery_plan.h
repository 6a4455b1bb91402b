/* Works out how a broken group goes back. It changes nothing, so `explain` can ask too. */
#pragma once

#include "rollback/rollback_plan.h"

/* Whether the writers of a group are alive, and may yet replace it. */
bool recovery_must_wait(const struct history *history, const struct flagged_group *flagged,
                        const struct fold *fold);

#define RECOVERY_TOO_LATE 1

/* The steps that put a broken group back; or RECOVERY_TOO_LATE, if its files have been changed
 * since.
 */
int recovery_plan_make(struct history *history, const struct flagged_group *flagged,
                       struct rollback_plan *plan);
