/* The table of versions that `ckptsafe log` prints and the mount shows. */
#pragma once

#include "ledger/history.h"
#include "sys/text.h"

#define TABLE_METRICS_MAX 8

typedef VEC(const char *) metric_names;

/* At most `limit` rows, or all if that is 0. It shows the spikes that spikes_update() has found. */
int version_table_put(const struct history *history, uint64_t limit, bool colour, struct buf *out);
/* The same with a column for each of these. */
int version_table_put_metrics(const struct history *history, const metric_names *shown,
                              uint64_t limit, bool colour, struct buf *out);
/* "5s", "3h". */
struct short_text version_table_age(int64_t since);
