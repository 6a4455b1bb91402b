/* Moves a file that is being written out of the spool, to where it would be without one. That is
 * the answer to all that the spool cannot stand in for: no room, a lock, a shared mapping, an exec,
 * a write after the file has got its turn, or a save that is to be turned away.
 *
 * The program's descriptors keep their numbers and offsets. For use inside a guard, on a file in
 * the state SPOOLED, which it leaves. */
#pragma once

#include "preload/open_file.h"

/* `reader` is the spool's file, or -1. After an error, which is told, the file stays as it is. */
int going_direct(struct open_file *file, int reader);
/* The same for one that has been renamed to `path`, which its entry may not say. */
int going_direct_as(struct open_file *file, int reader, const char *path);
/* After a call on it has failed: it goes direct if the spool's disk has failed, and its bytes are
 * proven sound. Returns whether it did. */
bool going_direct_after_error(struct open_file *file, int error);
/* For a descriptor, outside a guard. It does nothing to a file in another state. */
void going_direct_before_call(int fd);
/* Says, once, that the spool cannot take this save. */
void going_direct_tell(const char *path, int error);
