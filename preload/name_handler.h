/* Calls that make, move or remove a name. Each handler makes the program's own call through `call`
 * and returns 0 or -errno. */
#pragma once

#include "save/name_changes.h"

struct at {
    int dir;
    const char *path;
};

int naming_unlink(struct at name, struct program_call call);
int naming_rmdir(struct at name, struct program_call call);
int naming_mkdir(struct at name, struct program_call call);
int naming_symlink(const char *target, struct at name, struct program_call call);
int naming_link(struct at from, struct at to, struct program_call call);
/* `flags` are those of renameat2(). */
int naming_rename(struct at from, struct at to, unsigned flags, struct program_call call);
