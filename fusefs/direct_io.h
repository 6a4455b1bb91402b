/* Reads that go straight into the reader's memory. They save a copy and a page of cache for every
 * page read, but such a file can be mapped shared only if the kernel was told so at the start. */
#pragma once

#include "fusefs/operations.h"

#include <stdbool.h>

/* Call it between the mount and the first request. */
void direct_io_negotiate(struct fuse_session *session);
/* False before Linux 6.6 or libfuse 3.14. */
bool direct_io_is_agreed(void);
