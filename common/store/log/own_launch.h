/* The ranks of a launch come to their first checkpoint together, and each finds the logs of those
 * that were quicker. None of them should start a recovery to learn that its peers are alive. */
#pragma once

#include "store/store.h"

/* Notes that this process has found nothing left to recover in the directory. */
void own_launch_note_clean(const char *dir);
/* Whether it is a rank that has done so, and ranks of its run have begun to save there since. */
bool own_launch_has_begun(const struct store *store, const strings *logs);
