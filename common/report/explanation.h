/* What `explain` tells: the experiments and their groups, the files that are not protected, and
 * what recovery would do, each with its reason. It is built as JSON alone, and the text is printed
 * from that, so the two cannot differ. It changes nothing. */
#pragma once

#include "fold/fold.h"
#include "report/json_values.h"

/* `fold` is the one that has just been made. `path` is the file or folder that was asked about, as
 * the history spells it, or "" for all. On success `*report` is a new reference. */
int explanation_make(struct history *history, const struct fold *fold, const char *path,
                     json_t **report);
