/* Files that have drained, and stay in the spool's copies/ so that history need not read them back
 * over the network. They give way to any save. */
#pragma once

#include "spool/spool.h"

/* Takes the file of an entry that has drained out of files/. */
void spool_copy_keep(const struct spool *spool, const struct spool_entry *entry);
/* Removes copies, the oldest first, until that has freed `bytes`. Returns whether any went. */
bool spool_copies_give_way(const struct spool *spool, uint64_t bytes);
/* Removes those that are of no more use. Returns whether the drainer should stay to look again. */
bool spool_copies_sweep(const struct spool *spool);
