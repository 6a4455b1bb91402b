/* The place of a fork: a hidden folder beside its target, which becomes the target by one rename.
 * What a killed fork has left is removed by the next one in the same folder. */
#pragma once

#include "ledger/history.h"

struct fork_site {
    char *path;   /* of the target, absolute and without symlinks */
    char *staged; /* likewise; NULL unless it exists */
    int parent;
};

#define FORK_SITE_CLOSED ((struct fork_site){.parent = -1})

/* Refuses a target that holds anything, or that lies where the original's history could move it.
 * `why` is as in problem.h. Close the site either way. */
int fork_site_open(struct fork_site *site, const struct history *original, const char *given,
                   struct buf *why);
/* Makes all in the hidden folder and its store durable, and gives them their names. */
int fork_site_publish(struct fork_site *site);
/* Removes whatever was not published. */
void fork_site_close(struct fork_site *site);
