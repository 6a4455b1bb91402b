/* The drainer: one for each spool, started by whoever finds entries there and no drainer. It makes
 * them real in their turn (spool/spool.h), and may be killed at any point. An entry that must wait
 * or has failed holds up only those that concern it.
 *
 * It acts as each entry's owner in turn, so it has a process to itself. */
#pragma once

#include "spool/spool.h"

/* Returns once there is nothing more that it can do, or at once if the spool has a drainer.
 * `command` is the path of `ckptsafe`. */
int drain_serve(struct spool *spool, const char *command);
