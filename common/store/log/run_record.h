/* The first record of a writer's log: which run it is a part of, and how that was started. The
 * launcher's variables say so, or else the process's ancestors. */
#pragma once

#include "sys/containers/buf.h"

void run_record_put(struct buf *out);
/* Whether this process speaks for its run: it is rank 0, or has no rank. */
bool run_record_is_rank_zero(void);
