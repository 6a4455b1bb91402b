/* `ckptsafe run --heal`: starts the program, and whenever it has saved a checkpoint that is proven
 * bad, stops it, rolls back and starts it again. */
#pragma once

#include "cli/program_drain.h"
#include "store/log/run_trail.h"

#define ATTEMPT_VARIABLE "CKPTSAFE_ATTEMPT"
/* The exit status when a bad checkpoint is left. Like 126 and 127, it is the wrapper's own. */
#define STATUS_NOT_HEALED 125

struct healing {
    struct protected_program *program;
    struct run_trail *trail;
    struct program_drain *drain;
    uint64_t restarts; /* at most */
    int64_t grace;     /* from SIGTERM to SIGKILL */
    struct buf *why;

    /* Results: */
    bool gave_up;    /* and `why` says why */
    int interrupted; /* the signal that has kept it from starting the program again, or 0 */
};

/* For any `run`, before it begins its trail, which hides that of a `run --heal` around it. */
void healing_warn_if_nested(void);
/* Begins the trail. Fails if the program could not be watched or stopped. */
int healing_prepare(const struct healing *healing);
/* Returns when the program has ended for the last time, or -errno if it could not be started. */
int healing_run(struct healing *healing);
