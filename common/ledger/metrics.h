/* The numbers that were saved with a version: its losses, its scores and its learning rate. */
#pragma once

#include "ledger/versions.h"

/* The most that one version keeps. */
#define METRICS_MAX 256

/* NULL if there is none of that name. */
const struct metric *metrics_find(const metrics *list, const char *name);
/* Adds it, unless the list is full or has one of that name. It does not copy the name. */
int metrics_add(metrics *list, struct metric metric);

static inline const struct metric *version_metric(const struct version *version, const char *name)
{
    return metrics_find(&version->metrics, name);
}

/* NAN if it has none of that name. */
double version_metric_value(const struct version *version, const char *name);

/* One name through a history. */
struct metric_series {
    const char *name;
    int stated;   /* the direction that its framework gave, or 0 */
    size_t count; /* of the saves that have a finite value */
};

typedef VEC(struct metric_series) metric_series_list;

/* Those of the experiment's saves, pruned ones too; with 0, of all that are not hidden. The newest
 * version's come first. */
int metrics_list_series(const struct history *history, uint32_t experiment,
                        metric_series_list *list);
/* The one that a user means by `typed`, whatever its case, or NULL with the reason in `why`. */
const struct metric_series *metrics_find_series(const metric_series_list *list, const char *typed,
                                                struct buf *why);
