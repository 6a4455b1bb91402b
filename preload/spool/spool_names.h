/* Calls that make or remove a name, with a spool. Such a change takes its turn if its name
 * waits in the spool, or if it is a checkpoint's and others wait before it, here or on another
 * host. So a rotation comes after its successor, and a pointer after its target. One that the spool
 * cannot stand in for waits for the drain.
 *
 * Each returns 0, -errno, or NOT_OURS if the call is to be made now. For use inside a guard. */
#pragma once

#include "preload/name_handler.h"

int spool_names_unlink(struct at name);
int spool_names_rmdir(struct at name);
int spool_names_mkdir(struct at name);
int spool_names_symlink(const char *target, struct at name);
int spool_names_link(struct at from, struct at to);
