/* A file's role is its path with the epoch, step or score masked: checkpoint-#/optimizer.pt.
 * Shard, rank and experiment numbers stay. */
#pragma once

#include "sys/base.h"

#define NO_NUMBER (-1)

struct role {
    char *name;
    /* What the masked numbers say, or NO_NUMBER. `count` is the first that is no score. */
    int64_t epoch, step, count;
};

/* `path` is one in a store, or a part of one that begins with a slash. Release `role` with
 * role_free(). */
int role_of(const char *path, struct role *role);
void role_free(struct role *role);

/* Saved only when a score improves. */
bool role_is_best(const char *role);
/* A copy of the save before: state_prev.cpt, model.pt.bak. */
bool role_is_backup(const char *role);
/* Two shards of one thing: alike but for their digits. */
bool roles_are_siblings(const char *a, const char *b);
