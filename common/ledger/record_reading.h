/* Reads the ledger's records into a history. They are untrusted: one that makes no sense is passed
 * over, and the digest of the next version then shows that something is missing. */
#pragma once

#include "ledger/versions.h"

/* `text` belongs to the history, and is decoded in place. */
int history_read_records(struct history *history, char *text, size_t length);
/* From the ledger's record of an origin, or from a writer's first record, which has the same keys.
 */
struct origin origin_get(const struct record *record);
