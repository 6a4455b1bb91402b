/* Decides when a file of no known name is worth the system calls that save/discovery.h takes.
 * Checkpoints come seldom, so a name that keeps coming costs none: a file is looked at only if its
 * name's pattern is new or has rested, and all such looks share one allowance. */
#pragma once

#include "save/discovery.h"

/* Before an open to write, with the name's pattern: whether the file's place is worth finding. */
bool other_files_look_before(uint32_t pattern, int dir, const char *path);
/* The rest of that look, inside a guard, for a place that has been found. */
void other_files_opening(struct place *place, bool afresh);

/* Before the program's close: the file's path if it is worth a look afterwards, or NULL. */
char *other_files_closing(uint32_t pattern, int fd);
/* Records the file if it proves to be a checkpoint, and frees `path`. Returns `result`, which is
 * the close's. */
int other_files_closed(char *path, int result);

/* A history has just begun with earlier saves and their pointers, so all else is looked at anew. */
void other_files_were_taken_in(void);

/* Inside a guard: `to` becomes a checkpoint's place if the file `from` shows it to be one. */
void other_files_renaming(const char *from, struct place *to);
