/* Which of a file's scalars, and which of the numbers in its name, are metrics, and what each is
 * called. A number that is not known to be a count or a setting is kept. */
#pragma once

#include "ledger/metrics.h"

struct saved_metric {
    struct metric metric;
    double step; /* at which a log gave it, or NAN */
};

struct saved_metrics {
    struct saved_metric *items;
    size_t count;
};

/* The result and its names lie in `arena`. */
int file_metrics_of(const struct contents *contents, struct arena *arena,
                    struct saved_metrics *found);
/* Adds those of val_loss=0.45-val_acc=0.9.ckpt that the list lacks. */
int file_metrics_add_named(const char *path, struct arena *arena, metrics *list);
