/* The page's record of what happened: every version, pruned ones too, and the saves that failed.
 * Both need spikes_update(). */
#pragma once

#include "ledger/versions.h"
#include "report/json_values.h"

/* Oldest first. */
json_t *page_versions_json(const struct history *history);
json_t *page_failures_json(const struct history *history);
/* good, unchecked, spike, diverged, non-finite, incomplete or damaged. */
const char *page_health_of(const struct version *version);
