/* The names that people give versions: v12, epoch=10, step=500, a tag, latest, latest~2,
 * previous, last-finite, or a bare number. Only a version's own number or tag finds an incomplete
 * one. */
#pragma once

#include "ledger/history.h"
#include "sys/text.h"

/* On failure (-ENOENT, -EINVAL, or -EBADMSG for a damaged version), `why` gets a message and then,
 * after a newline, a hint. On success it may get a remark on which of several was meant. Both are
 * escaped already. last-finite knows only the versions that have been judged (health.h), and
 * `previous` needs experiments_update(). */
int ref_resolve(const struct history *history, const char *ref, struct version **version,
                struct buf *why);

/* Whether `latest`, an epoch or a step may mean this version. It may be NULL. */
static inline bool ref_may_mean(const struct version *version)
{
    return version && !version->pruned && !version->incomplete && !version->damaged &&
           !version->hidden;
}

/* The newest complete version that is `back` before the newest, or NULL. */
struct version *ref_latest(const struct history *history, uint64_t back);
struct version *ref_last_finite(const struct history *history);

/* Why this cannot be a tag, or NULL. */
const char *tag_objection(const char *name);

/* An epoch, a step or a metric as it is shown and typed: 10, 0.5. "-" for NAN. */
struct short_text ref_number(double value);
bool ref_parse_number(const char *text, double *value);
