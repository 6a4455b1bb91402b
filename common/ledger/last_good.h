/* Which versions are good, and the words for those that are not. All of this needs spikes_update().
 * No text is escaped. */
#pragma once

#include "ledger/spikes.h"

/* Complete, not found to have diverged to NaN or Inf, and not past a spike. A version whose tensors
 * cannot be read is judged by its loss alone. One that has not been looked at yet is not good. */
bool version_is_good(const struct version *version);
/* The proof on which to raise an alarm or to stop a run: it is not finite, or its spike lasts. */
bool version_went_bad(const struct version *version);
/* It went bad, or is in a spike that the run may yet come back from. It may be NULL. */
bool version_is_suspect(const struct version *version);

/* The newest good save that is kept and numbered below `before`, in the descent of the experiment's
 * live one, or NULL. An experiment of 0 is that of the newest version. */
struct version *last_good_of(const struct history *history, uint32_t experiment, uint32_t before);

/* Why it is not good, in words that follow its name: "is past a spike: ...". */
void version_trouble_put(struct buf *out, const struct version *version);
/* "loss went from 0.41 to 7.2, beginning with v6". */
void spike_put(struct buf *out, const struct spike *spike);
/* "`ckptsafe -C out rollback last-good` goes back to v5", or that there is none. */
void last_good_put_cure(struct buf *out, const struct history *history, uint32_t experiment);
