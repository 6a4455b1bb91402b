/* On NFS, a commit or a turn of the keeper's child costs the server more than a small save does. So
 * the keeper checks such saves while it folds them. Where history has a copy of its own of all
 * their files, packing also waits for others to join them. */
#pragma once

#include "ledger/history.h"

/* For fold.h's `before_commit`. */
int small_saves_check(struct history *history);
/* Whether the versions after number `packed` are few and small, are checked, and await nothing but
 * packing. */
bool small_saves_may_wait(struct history *history, uint32_t packed);
