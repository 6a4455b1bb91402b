/* Whether the bare-numbered folders of a directory are steps (500/, 1000/) or experiments (0/, 1/).
 */
#pragma once

#include "sets/act.h"
#include "sets/reasons.h"

/* `list` has the saves and reads in such folders, in order. With
 * `marked`, one of the folders has a framework's mark of an experiment. */
int numbering_judge(const struct act *list, size_t count, bool marked, enum numbering *numbering);
