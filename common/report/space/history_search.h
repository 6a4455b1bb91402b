/* Finds every history below a folder, removed ones too, by walking it. It follows no symlink, and
 * does not go into the stores. */
#pragma once

#include "sys/containers/vec.h"

struct found_history {
    char *dir;    /* absolute: where its directory lies now */
    bool removed; /* then that is in the trash */
};

struct history_search {
    VEC(struct found_history) found; /* in the order of their paths */
    strings holders;                 /* the folders that have removed runs */
    strings unreadable;
};

/* `root` is absolute and has no symlinks. Free the search either way. */
int history_search_run(const char *root, struct history_search *search);
void history_search_free(struct history_search *search);
#define AUTO_HISTORY_SEARCH CLEANUP(history_search_free)
