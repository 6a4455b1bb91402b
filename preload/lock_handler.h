/* Locks on a file that is being saved. A staged file is nobody else's, so a lock on it alone would
 * exclude no one: the same lock is taken on what others can reach under its name. */
#pragma once

#include "preload/file_table.h"

#include <fcntl.h>

/* Before the program's own call, on a followed descriptor. An error is the call's. */
int lock_handler_flock(int fd, int operation);
int lock_handler_fcntl(int fd, int command, const struct flock *range);

/* For use inside a guard, once the save has ended. */
void lock_handler_release(struct open_file *file);
