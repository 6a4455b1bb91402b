/* The drainer has no terminal, and what it must say may be of a store that has gone. So its
 * warnings wait in the spool for the next process that uses it. */
#pragma once

#include "spool/spool.h"

void spool_notices_post(const struct spool *spool, const char *text);
/* Gives notice of each, once among all processes. */
void spool_notices_pass_on(const struct spool *spool);
