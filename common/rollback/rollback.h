/* Makes live files equal to an earlier version, all or nothing.
 *
 *   R1  Whatever is live is in history before anything is replaced.
 *   R2  Every file is extracted, checked and fsynced before the intent is committed.
 *   R3  The intent is committed before the first live name changes.
 *   R4  Names change by rename, and are durable before the version that ends the intent is.
 *
 * After a kill, recovery carries out the rest of an open intent. */
#pragma once

#include "rollback/rollback_plan.h"

/* Both need the ledger's lease. */

/* Sorts the steps and carries them out. Up to R3 a failure changes nothing. -ESTALE if a live file
 * is not what the plan starts from. */
int rollback_apply(struct history *history, struct rollback_plan *plan, const struct pace *pace);
/* Stages that the experiment's live files are to stay as they are, whatever is broken among them.
 */
int rollback_keep_live(struct history *history, uint32_t experiment);
