/* Putting live files right after a crash. What it does, and what it leaves alone, it says through
 * notices. */
#pragma once

#include "rollback/rollback_plan.h"

struct recovery {
    bool patient;         /* as in a fold */
    uint32_t failed_root; /* likewise */
    const struct pace *pace;

    /* Result: a version whose group went back, and has members in a neighbouring directory. */
    uint32_t spread;
};

/* With the lease held. Ends an interrupted rollback or recovery, if there is one. */
int recover_intent(struct history *history);
/* Folds, then puts back each broken group that nothing has replaced. Returns how many things it
 * did. */
int history_recover(struct history *history, struct recovery *recovery);

/* Whether the writers of a group are alive, and may yet replace it. */
bool recovery_must_wait(const struct history *history, const struct flagged_group *flagged,
                        const struct fold *fold);

#define RECOVERY_TOO_LATE 1

/* The steps that put a broken group back; or RECOVERY_TOO_LATE, if its files have been changed
 * since.
 */
int recovery_plan(struct history *history, const struct flagged_group *flagged, struct plan *plan);
