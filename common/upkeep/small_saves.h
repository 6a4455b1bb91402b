/* On NFS, a turn of the keeper's child costs the server more than a small save does. History has a
 * copy of its own of such a save, so the keeper checks it while it folds, and its packing waits for
 * others to join it. */
#pragma once

#include "ledger/history.h"

/* For fold.h's `before_commit`. */
int small_saves_check(struct history *history);
/* Whether the versions after number `packed` are few and small, are checked, and await nothing but
 * packing. */
bool small_saves_may_wait(struct history *history, uint32_t packed);
