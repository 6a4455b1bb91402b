/* Runs the program of `ckptsafe run` as a child, so that its caller cannot tell the difference:
 * signals are passed on to it, and its end becomes ours. It stays in our process group, so it has
 * the terminal as it would without us.
 *
 * Between _begin() and _end() the signals that are passed on cannot end this process, and the
 * program may be started any number of times. */
#pragma once

#include "sys/descendants.h"

#include <signal.h>

#define STATUS_NOT_RUNNABLE 126
#define STATUS_NOT_FOUND 127

struct protected_program {
    char **argv;
    const char *preload; /* its LD_PRELOAD */

    pid_t pid;
    bool running;
    int status;      /* of wait(), once it has ended */
    int told_to_end; /* the last signal by which someone else has asked for that, or 0 */

    sigset_t awaited, before;
    pids strangers; /* below us since before the exec, as the `tee` of a shell may be */
    pids stopping;
};

void protected_program_begin(struct protected_program *program);
void protected_program_end(struct protected_program *program);
/* Before the first start, for a caller that may stop it. Errors are those of descendants.h. */
int protected_program_keep_in_reach(struct protected_program *program);

int protected_program_start(struct protected_program *program);
/* Passes on signals for this long, or until the program's end if that comes meanwhile. */
void protected_program_wait(struct protected_program *program, int64_t duration);
/* Ends it and all that it has started, but for keepers: by SIGTERM, and after `grace` by SIGKILL.
 * Returns 0 once all are gone, the pid of one that cannot be ended, or -errno. */
int protected_program_stop(struct protected_program *program, int64_t grace);

/* The exit status that a shell would give for a wait status. After a Ctrl-C it does not return. */
int protected_program_exit_status(int status);
