/* Taking in what history does not know: files from before the first protected run, and whatever has
 * changed unprotected since. It comes from two sources, the predecessors that writers hold on to
 * and a scan of the directory, and makes one version. */
#pragma once

#include "fold/directory_scan.h"

/* `events` are in order. `scanned` may be NULL; it was made before `logs` were read. With
 * `thorough` even a sidecar or a cut file is taken, since it is about to be replaced. */
int adopt_unknown_files(struct history *history, const struct logs *logs, const logged_list *events,
                        const struct directory_scan *scanned, bool thorough);
