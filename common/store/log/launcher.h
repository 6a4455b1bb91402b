/* What a launcher's variables say about this process. Text that is unknown is NULL or empty.
 *
 * All ranks of a launch must arrive at the same name, each by itself. On one node they share their
 * agent, the process that started them. Across nodes they share only the place where they meet, and
 * that outlives a restart. So there each node's start is told apart, and sets/jobs.h does the rest.
 */
#pragma once

#include "sys/containers/buf.h"

struct launcher {
    struct buf run;        /* empty without a launcher */
    struct buf rendezvous; /* the part of `run` that other nodes cannot spell otherwise */
    struct buf attempt;    /* shared by the ranks that this node's agent started together */
    const char *node, *rank, *ranks, *job;
};

void launcher_read(struct launcher *launcher);
void launcher_free(struct launcher *launcher);
#define AUTO_LAUNCHER CLEANUP(launcher_free)

const char *launcher_rank(void);
bool launcher_has_other_ranks(void);
/* Whether it has, and nothing shows that all of them are on this node. */
bool launcher_may_span_nodes(void);
