/* Putting live files right after a crash. What it does, and what it leaves alone, it says through
 * notices. */
#pragma once

#include "fold/spooled_writers.h"

struct recovery {
    bool patient;         /* as in a fold */
    uint32_t failed_root; /* likewise */
    const struct pace *pace;

    /* Result: a version whose group went back, and has members in a neighbouring directory. */
    uint32_t spread;
    /* Result: the runs that have these are not judged yet. */
    struct undrained undrained;
};

/* With the lease held. Ends an interrupted rollback or recovery, if there is one. */
int recovery_finish_intent(struct history *history);
/* Folds, then puts back each broken group that nothing has replaced. Returns how many things it
 * did. */
int recovery_run(struct history *history, struct recovery *recovery);
