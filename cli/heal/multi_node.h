/* Healing has to stop every rank before it rolls back, and it reaches only those that it has
 * started on this node. */
#pragma once

#include "sys/containers/buf.h"

/* Fails, with `why` as in problem.h, if this process is itself one of several ranks, or if the
 * command is known to start ranks out of its reach. What a script hides shows only once a rank
 * saves (store/log/run_trail.h). */
int multi_node_refuse(char *const *argv, struct buf *why);
