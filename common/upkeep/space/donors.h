/* The histories and removed runs on one directory's filesystem, found without walking it: by the
 * user's index, and beside the directory, where those of earlier releases and renamed ones lie. */
#pragma once

#include "store/space/removed_dirs.h"

struct donors {
    strings dirs;         /* that have a store, `dir` among them */
    removed_runs removed; /* the longest removed first */
};

/* Whose they are is for the caller to check. It mends the index as it goes. Free them either way.
 */
int donors_find(const char *dir, struct donors *donors);
void donors_free(struct donors *donors);
#define AUTO_DONORS CLEANUP(donors_free)
