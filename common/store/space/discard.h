/* Deletes a whole tree of ours so that a kill or a power cut never leaves half of it under its
 * name. It first loses that name, durably, for one that says it is to go. */
#pragma once

#include "sys/base.h"

/* Failed saves, leftovers and removed runs are kept for this long. */
#define KEPT_FOR_DAYS 7

/* A missing one is no error. */
int discard_tree(int parent, const char *name);
/* Deletes what interrupted calls have left in the folder. */
void discard_finish(int parent);
/* Whether something that was put aside at this time has been kept long enough. */
bool discard_is_due(int64_t since);
