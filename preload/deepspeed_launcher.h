/* DeepSpeed's launcher gives other nodes only a few variables, and those that the files named by
 * DS_ENV_FILE list. In that launcher's process, this points DS_ENV_FILE at a file in memory that
 * has the preload, our settings and all of the user's own files. No file on disk changes. */
#pragma once

/* Before main(). In any other program it makes no system call. */
void deepspeed_launcher_prepare(char *const argv[]);
