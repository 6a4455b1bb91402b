/* The names that people give versions: v12, epoch=10, step=500, a tag, latest, latest~2,
 * previous, best, best:METRIC, last-good, last-finite, or a bare number. A tag wins over any word.
 * Only a version's own number or tag finds an incomplete one. */
#pragma once

#include "ledger/descent.h"
#include "ledger/history.h"
#include "sys/text.h"

/* On failure (-ENOENT, -EINVAL, or -EBADMSG for a damaged version), `why` gets a message and then,
 * after a newline, a hint. On success it may get a remark on which of several was meant. Both are
 * escaped already. The words need experiments_update(), and last-good spikes_update() too. They
 * know of NaNs only in the versions that have been judged (health.h). */
int ref_resolve(const struct history *history, const char *ref, struct version **version,
                struct buf *why);

/* How much of REF or REF:PATH is the REF. best:NAME is one if there is a metric of that name. */
size_t ref_length(const struct history *history, const char *text);

/* The newest complete version that is `back` before the newest, or NULL. */
struct version *ref_latest(const struct history *history, uint64_t back);
struct version *ref_last_finite(const struct history *history);

/* Why this cannot be a tag, or NULL. */
const char *tag_objection(const char *name);

/* An epoch, a step or a metric as it is shown and typed: 10, 0.5. "-" for NAN. */
struct short_text ref_number(double value);
bool ref_parse_number(const char *text, double *value);
