/* What happens when the program looks at a path: a broken set is recovered first, a checkpoint that
 * it reads ties its run to that one's line, and a file that it is saving is found under its name.
 */
#pragma once

#include "store/place.h"

enum look {
    LOOK_FOLLOW = 1,
    LOOK_READ = 2,   /* an open, to read */
    LOOK_CHANGE = 4, /* of the file's mode, owner or times */
    LOOK_SIZE = 8,   /* a stat */
};

/* Returns the staged file, or the piece of one, to use in the path's stead, or NULL. */
char *look_at(int dir, const char *path, int how);
void look_at_folder(int dir, const char *path);
/* Whether `path` is missing only because this thread's save of it was just rejected. */
bool look_just_rejected(int dir, const char *path);

/* The rest are for use inside a guard. */
void look_recover(const struct place *place);
/* A script that measures such a file, or adds to it, is finishing it: recovery must wait. */
bool look_finds_cut_file(const struct place *place);
/* Remembers, for a second, that the folder of `path`, as the program spells it, has no store. */
void look_remember(int dir, const char *path, const struct place *place);
bool look_known_storeless(int dir, const char *path);
void look_forget(void);
void look_after_fork(void);
