/* Whether a version's numbers are sound: not if a tensor that it saved has more NaNs or Infs than
 * baselines.h allows it. The same pass measures its weights, for spikes.h. */
#pragma once

#include "ledger/history.h"

/* Judges, in order, each version that has not been, and warns of the first that is not finite. It
 * takes the ledger's lease to record the verdicts, so the caller must not hold that. */
int health_check_versions(struct history *history, const struct pace *pace);
/* The same up to version `last`, for a caller that holds the ledger's lease and will commit. */
int health_stage_versions(struct history *history, uint32_t last);
