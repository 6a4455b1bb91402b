/* Runs another program. For the product's own programs; the shim uses sys/spawn.h. */
#pragma once

#include <sys/types.h>

/* `streams` become its stdin, stdout and stderr; a negative one is inherited. `argv[0]` is looked
 * for on PATH. Returns the exit status, or 128 plus the signal that ended it. */
int command_run(const char *const argv[], const int streams[3]);
/* The same with `variables` as its whole environment. */
int command_run_with(char *const variables[], const char *const argv[], const int streams[3]);
/* As command_run(), without waiting for it. */
int command_start(const char *const argv[], const int streams[3], pid_t *pid);
