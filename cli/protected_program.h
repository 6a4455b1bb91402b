/* Runs the program of `ckptsafe run` as a child, so that its caller cannot tell the difference:
 * signals are passed on to it, and its end becomes ours. */
#pragma once

#include <sys/types.h>

#define STATUS_NOT_RUNNABLE 126
#define STATUS_NOT_FOUND 127

/* With `preload` as its LD_PRELOAD. Returns its wait status, or -errno if it could not start. */
int protected_program_run(char **argv, const char *preload, pid_t *pid);
/* The exit status that a shell would give for that wait status. After a Ctrl-C it does not return.
 */
int protected_program_exit_status(int status);
