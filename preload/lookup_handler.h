/* What happens when the program looks a path up: a broken set is recovered first, a checkpoint that
 * it reads ties its run to that one's experiment, and a file that it is saving is found under its
 * name. */
#pragma once

#include "store/place.h"

enum lookup_flag {
    LOOKUP_FOLLOW = 1,
    LOOKUP_READ = 2,   /* an open, to read */
    LOOKUP_CHANGE = 4, /* of the file's mode, owner or times */
    LOOKUP_SIZE = 8,   /* a stat */
};

/* Returns the staged file, the piece of one, or what waits in the spool, to use in the path's
 * stead; or NULL. It is for one call, after which it must be let go of at once. */
char *lookup_handler_path(int dir, const char *path, int how);
void lookup_handler_let_go(char *const *found);
#define AUTO_FOUND CLEANUP(lookup_handler_let_go)
void lookup_handler_folder(int dir, const char *path);
/* Whether this name in the folder is what NFS has left of a deleted checkpoint. It may be the
 * keeper that has it open, and the program could not delete it. */
bool lookup_handler_is_deleted_file(int folder, const char *name);
/* Whether `path` is missing only because this thread's save of it was just rejected. */
bool lookup_handler_just_rejected(int dir, const char *path);

/* For use inside a guard. Whether a protected file is there and incomplete. A script that measures
 * it, or adds to it, is finishing it, so recovery must wait. */
bool lookup_handler_finds_cut_file(const struct place *place);
