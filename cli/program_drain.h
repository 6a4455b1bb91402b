/* How `ckptsafe run` waits for what its program has left in the spool.
 *
 * It waits while the program's signals are still held back, so a preempted job spends its grace
 * time on the drain. Only a Ctrl-C or Ctrl-\ during the wait ends it, and the drain goes on. */
#pragma once

#include "cli/protected_program.h"
#include "store/log/run_trail.h"

struct program_drain {
    struct protected_program *program;
    struct run_trail *trail;
    int64_t started; /* before the program's first start, by the wall clock */
    struct buf *why;

    /* Results: */
    int error;       /* of the first wait that failed, which is worded in `why` */
    int interrupted; /* the signal that has ended a wait, or 0 */
};

/* Before the start: warns if the spool that is set cannot be used. */
void program_drain_check_spool(void);
/* After the program's end. Once a wait has failed, the next ones fail at once. */
int program_drain_await(struct program_drain *drain);
