/* The ways into and out of the state STAGED (see save.h). `fd` is the file open to read, or the
 * error of that open. */
#pragma once

#include "save/save.h"
#include "sys/access.h"

/* Makes the staged file, and returns the lowest free descriptor, opened on it with `flags`. */
int staged_save_create(struct save *save, int flags, mode_t mode);
/* Gives `fd` the labels of the file `old`, and `access`. */
void staged_save_inherit(int fd, const char *old, const struct access *access);
/* Stages the piece at the path `aside` (see failed_saves.h), and opens it likewise. */
int staged_save_resume(struct save *save, const char *aside, int flags);

/* Checks the file, then commits or rejects it. A rejection is reported and is no error. */
int staged_save_finish(struct save *save, int fd);
/* At the program's fsync: commits if the file is whole so far, and goes on in place. */
int staged_save_sync(struct save *save, int fd);

/* Gives the file its name unchecked, and goes on in place. A save in place has it already. */
int staged_save_give_name(struct save *save);
/* The same for the file `staged` of another process, which this save then writes too. */
int staged_save_join(struct save *save, const char *staged);
void staged_save_was_joined(struct save *save);
/* Gives the file its name, for another program to go on with. */
int staged_save_leave(struct save *save);
