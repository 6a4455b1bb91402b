/* The files that `ckptsafe config set` declares every checkpoint to have. */
#pragma once

#include "ledger/history.h"

/* Its globs, or NULL. The text belongs to the history. A glob counts only if it names a checkpoint
 * or a file that history has seen: the shim does not read the config, and a file that it never
 * records would seem to be missing from every checkpoint. */
const char *stored_set(struct history *history);
bool stored_set_counts(const struct history *history, const char *glob);
