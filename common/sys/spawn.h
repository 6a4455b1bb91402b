/* Starts a program so that the caller's own code cannot notice: no SIGCHLD, no child for wait(), no
 * inherited descriptor, no thread, and no copy of a large address space. It has a session of its
 * own, so signals for the caller's process group do not reach it. LD_PRELOAD is left out of its
 * environment. `argv[0]` is a path.
 *
 * Under an emulator that cannot hide a child, the caller does get a SIGCHLD. */
#pragma once

/* With /dev/null for all three streams. */
int spawn_detached(char *const argv[]);
/* With our stderr. Waits, and returns its exit status, or 128 plus the signal that ended it. The
 * caller gets its signals meanwhile. */
int spawn_and_wait(char *const argv[]);
