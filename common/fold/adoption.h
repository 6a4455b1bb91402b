/* Taking in what history does not know: files from before the first protected run, and whatever has
 * changed unprotected since. It comes from two sources, the predecessors that writers hold on to
 * and a survey of the directory, and makes one version. */
#pragma once

#include "fold/directory_scan.h"

typedef VEC(struct logged *) logged_list;

/* Every event that is not taken yet, in the order in which they took effect. */
int logged_in_order(struct logs *logs, logged_list *list);

/* `events` are in order. `survey` may be NULL; it was made before `logs` were read. With `thorough`
 * even a sidecar or a cut file is taken, since it is about to be replaced. */
int adopt(struct history *history, const struct logs *logs, const logged_list *events,
          const struct directory_scan *scanned, bool thorough);
