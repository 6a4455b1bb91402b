/* A step folder that a rollback removes must go, or a resume would choose it. What history does not
 * have of it, such as a log, waits in STORE/leftovers/ until the folder comes back. Its mtime there
 * is the time of that rollback. */
#pragma once

#include "store/store.h"

int leftovers_open(const struct store *store, bool create);
/* `parent` is the open folder that holds `path`. A folder that cannot be moved stays, and is
 * warned of. */
int leftovers_put(const struct store *store, int parent, const char *path);
/* Whether there were any, and they are the folder `path` now. */
bool leftovers_bring_back(const struct store *store, int parent, const char *path);
