/* The epoch, step and score that a saved file's name gives. A number that no word vouches for
 * counts only once it has risen as a counter does, and then labels the saves before it too. */
#pragma once

#include "ledger/record_writing.h"

/* Gives `progress` what it lacks and the name of `change` has. `found` is NULL, or holds files that
 * were saved before it and are in no version yet. The history must be locked. Returns whether it
 * had to search the earlier versions. */
bool name_labels_fill(struct history *history, const struct change *change, const changes *found,
                      struct progress *progress);
