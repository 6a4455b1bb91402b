/* Several events can be one save of a file in place: ranks write their parts of it at once, or a
 * program closes it and then adds its tail. No writer can know that it is the last, so each logs
 * what it saw, and the fold joins them.
 *
 * Events of one run and path are joint if they overlap in time, or if one goes on with a file that
 * the one before left empty or cut. They all replace what the first one found, and the last that is
 * done speaks for the rest, which become cancelled. While one is open, none is done. All this is in
 * memory, at each fold, so none of them may be taken before that last one is. */
#pragma once

#include "fold/logs.h"

int joint_saves_merge(struct logs *logs);
