/* A command line as history may keep it: of bounded length, and without its secrets. */
#pragma once

#include "sys/containers/buf.h"

/* Appends the NUL-separated arguments as a shell would take them, with the values of flags that
 * look like secrets masked. */
void masked_command_put(struct buf *out, const char *arguments, size_t length);
