/* Which setting wins for an experiment, as `explain` tells it. */
#pragma once

#include "upkeep/policy.h"

#include <jansson.h>

/* An array with an object for each setting that the job or the config has. `declared` is the job's
 * CKPTSAFE_SET, or NULL. */
json_t *policy_explain(struct history *history, const struct policy *policy, uint32_t experiment,
                       const char *declared);
