/* Earlier releases kept one metric of a version, and did not measure its weights. This reads the
 * rest from the files that are still kept, once. It may take long, so no program waits for it. */
#pragma once

#include "ledger/history.h"

/* It takes the ledger's lease, so the caller must not hold that. A store that is not ours to write
 * is left as it is. */
int remeasure_versions(struct history *history, const struct pace *pace);
/* health_check_versions() and then that, which is all that `best` and `last-good` go by. */
int check_and_remeasure(struct history *history, const struct pace *pace);
