/* The one crossing of the network: a save's bytes go from the spool to a hidden file beside its
 * target. Memory does not grow with the file. */
#pragma once

#include "upkeep/drain/turn.h"

struct staged_copy {
    char *path;
    int source, fd;    /* the spool's file, and the copy open to read and write */
    struct stat shown; /* of the source, when the copy last took its mode and times */
    struct hash hash;
};

#define STAGED_COPY_NONE ((struct staged_copy){.source = -1, .fd = -1})

/* The copy is durable, and has the mode, group and times that the program's file would have.
 * -EBADMSG if the source is missing or damaged. -EAGAIN if the program has written over it since it
 * got its turn, in which case a later save stands for it. */
int staged_copy_make(struct drain_turn *turn, struct staged_copy *copy);
/* Passes on what the program has changed of the source's mode, owner, labels, ACL and times
 * meanwhile. */
int staged_copy_follow(const struct drain_turn *turn, struct staged_copy *copy);
void staged_copy_close(struct staged_copy *copy);
#define AUTO_STAGED_COPY CLEANUP(staged_copy_close)
