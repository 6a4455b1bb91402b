/* Chooses the few versions whose layers the page shows, however long the run is. */
#pragma once

#include "ledger/versions.h"

#define LAYER_VERSIONS_MAX 16

struct layer_versions {
    version_numbers chosen; /* in order */
    size_t of;              /* how many there were to choose from */
    uint32_t first_nan;     /* the one with which it last went non-finite, or 0 */
};

/* Those around the experiment's latest troubles always, then the `wanted`, then an even spread.
 * It needs spikes_update(). The caller frees `chosen`. */
int layer_versions_choose(const struct history *history, uint32_t experiment,
                          const version_numbers *wanted, struct layer_versions *versions);
/* The nearest save before it in its descent that can be read, or NULL. */
const struct version *layer_version_before(const struct history *history,
                                           const struct version *version);
