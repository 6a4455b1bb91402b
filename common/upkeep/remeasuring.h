/* Earlier releases kept one metric of a version, and did not measure its weights. This reads the
 * rest from the files that are still kept, once. */
#pragma once

#include "ledger/history.h"

/* It takes the ledger's lease, so the caller must not hold that. A store that is not ours to write
 * is left as it is. */
int remeasure_versions(struct history *history, const struct pace *pace);
