/* Records a pruning where the ledger cannot grow by a single block, as under a quota that is
 * exceeded. The note is appended to the store's `format` file, whose one block is nearly empty. It
 * counts as the ledger's own records do, until a commit has taken those in.
 * The caller of the last two holds the ledger's lease. */
#pragma once

#include "ledger/versions.h"

/* Appends the kept versions that the note says are pruned. Returns whether there is a note. */
int pruning_note_read(const struct history *history, version_numbers *numbers);
/* Durably. */
int pruning_note_add(const struct history *history, const version_numbers *numbers);
void pruning_note_clear(const struct history *history);
