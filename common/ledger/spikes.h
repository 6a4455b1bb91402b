/* Which versions are in or after a spike. Each is judged in its own descent,
 * by its loss, or by its weights where no loss was saved. spikes/ has the two rules, and
 * last_good.h what follows. */
#pragma once

#include "ledger/spikes/rise.h"
#include "ledger/versions.h"

struct spike {
    uint32_t first; /* the version with which it began */
    enum rise_of of;
    const char *metric;    /* the loss's name */
    double usual, reached; /* NAN if it is not finite */
    bool recovered;        /* the run came back from it */
    bool lasting;          /* it has gone on for several checkpoints, with no way back */
};

/* Sets each version's `holds_nans` and `spike`, which lasts until the next call. Call it after
 * experiments_update(), and after health_check_versions() for the weights to count. It costs
 * nothing unless records have come since. */
int spikes_update(struct history *history);

static inline bool version_is_past_spike(const struct version *version)
{
    return version->spike && !version->spike->recovered;
}
