/* The processes below this one, whatever group or session they have made for themselves. */
#pragma once

#include "sys/containers/vec.h"

typedef VEC(pid_t) pids;

bool pids_have(const pids *list, pid_t pid);

/* From now on, one whose parent ends becomes a child of this process, and so stays below it.
 * -ENOTSUP if /proc does not show this process's pid namespace. */
int descendants_keep_orphans(void);
/* Those that have not ended, parents first. One for which `spare` is true is left out, with all
 * that are below it. `spare` may be NULL. */
int descendants_list(pids *found, bool (*spare)(pid_t pid, const void *context),
                     const void *context);
