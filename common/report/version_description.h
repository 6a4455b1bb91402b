/* A version as every command names and reports it. */
#pragma once

#include "ledger/tree.h"
#include "report/json_values.h"
#include "sys/text.h"

struct version_label {
    char text[96];
};

/* "v12 (epoch 10, step 500)". */
struct version_label version_label(const struct version *version);
/* "2026-12-25T08:00:00Z". */
struct short_text version_time(const struct version *version);
/* `tree` is the version's. */
json_t *version_json(const struct history *history, const struct version *version,
                     const struct tree *tree);
/* How its run was started, or null if that is not known. */
json_t *version_origin_json(const struct version *version);
/* Its name and value, or null for NAN. */
json_t *version_metric_json(const char *name, double value);
/* All its values by name. */
json_t *version_metrics_json(const struct version *version);
