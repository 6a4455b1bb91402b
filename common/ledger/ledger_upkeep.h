/* Keeps the ledger's files few, and each of them whole in both copies. Runs of 16, 256 and 4096
 * segments are bundled into one file. The caller holds the ledger's lease. */
#pragma once

#include "store/store.h"

#define LEDGER_BUNDLE 16

/* Bundles what can be bundled among `count` segments, and finishes what a kill interrupted. */
int ledger_tidy(const struct store *store, uint64_t count);
/* The same, and bundles the newest few too, for a filesystem that is short of inodes. */
int ledger_compact(const struct store *store, uint64_t count);
/* Lists the files that are damaged or missing. With `repair`, it writes them anew where it can. */
int ledger_audit(const struct store *store, bool repair, strings *damaged);
