/* Entries whose files were open when their owners died. A save that was under way is dropped, as a
 * staged one is, and its event tells recovery of it. A new text that would have been written in
 * place gets its turn as it is. */
#pragma once

#include "spool/spool.h"

/* Returns whether an entry is still open. */
bool open_entries_sweep(struct spool *spool);
