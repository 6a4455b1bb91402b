/* Sees that a folder is about to be moved or copied with its history (store/carried_history.h), and
 * decides which of our names a listing shows. */
#pragma once

#include "store/place.h"

/* Whether the program is cp. It makes no system call. */
extern bool copy_handler_in_cp;
void copy_handler_start(void);

/* For cp alone. It looks at a folder's destination just before it lists the folder. */
void copy_handler_looked_at(int dir, const char *path);
void copy_handler_will_list(int dir, const char *path);

/* The rest are for use inside a guard. */

/* After a rename of a folder has failed with EXDEV. */
void copy_handler_rename_crossed(const struct place *from, const struct place *to);
/* After the program has made a folder. */
void copy_handler_made(const struct place *place);
/* Whether a listing of the open folder is to show `name`, one of ours. */
bool copy_handler_shows(int folder, const char *name);
