/* The first record of a writer's log: which launch it is a part of, and how that was started. */
#pragma once

#include "sys/containers/buf.h"

void run_record_put(struct buf *out);
/* Whether this process speaks for its launch: it is rank 0, or has no rank. */
bool launch_speaks(void);

/* Appends the NUL-separated arguments as a shell would take them, with the values of flags that
 * look like secrets masked. */
void masked_command_put(struct buf *out, const char *arguments, size_t length);
