/* What `ckptsafe run` does once its program has ended: it recovers each directory that was saved
 * to, and tells through notices what was kept there and whether it has gone bad, or why nothing
 * was protected. */
#pragma once

#include "store/log/run_trail.h"
#include "sys/containers/buf.h"

struct ended_run {
    const char *command;
    const struct run_trail *trail; /* it has ended */
    int64_t started;               /* by the wall clock */
    uint32_t failed_root;          /* the program's process if it failed, or 0 */
};

/* A directory that fails does not stop the others: `complain` gets its problem (problem.h). */
void run_summary_give(const struct ended_run *run, void (*complain)(const struct buf *why));
