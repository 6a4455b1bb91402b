/* A program that the shim cannot get into, such as an uploader written in Go, would not see what
 * waits in the spool. So it starts only once what its arguments name has drained. */
#pragma once

/* Before an exec or a spawn, also in the child of a vfork. It keeps errno. */
void blind_child_wait(const char *program, char *const argv[], char *const envp[]);
