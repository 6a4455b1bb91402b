/* Calls that make, move or remove a name. Each handler makes the program's own call through `call`
 * and returns 0 or -errno. */
#pragma once

#include "save/program_call.h"

#define RENAME_FLAG_NOREPLACE 1
#define RENAME_FLAG_EXCHANGE 2

struct at {
    int dir;
    const char *path;
};

int name_handler_unlink(struct at name, struct program_call call);
int name_handler_rmdir(struct at name, struct program_call call);
int name_handler_mkdir(struct at name, struct program_call call);
int name_handler_symlink(const char *target, struct at name, struct program_call call);
int name_handler_link(struct at from, struct at to, struct program_call call);
/* `flags` are those of renameat2(). */
int name_handler_rename(struct at from, struct at to, unsigned flags, struct program_call call);
