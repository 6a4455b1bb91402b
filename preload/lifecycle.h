/* The shim's life in its host: start, fork, exec and exit. A constructor starts it, and registers
 * for fork() and exit(); the wrappers report the rest. */
#pragma once

/* The exec may fail, so the process can go on afterwards. */
void lifecycle_before_exec(void);
/* For _exit(), which may come from a signal handler: no stream is flushed, no allocator used. */
void lifecycle_before_quick_exit(int status);
