/* Which layers moved, and which went non-finite: a few tensors (layer_tensors.h) in a few versions
 * (layer_versions.h), each against the save before it, by a sample of its elements. */
#pragma once

#include "ledger/versions.h"
#include "report/json_values.h"

/* JSON's null if no weights can be read. An experiment of 0 is all versions that are not hidden. */
json_t *layer_view_json(struct history *history, uint32_t experiment,
                        const version_numbers *wanted);
