/* Which versions are the best, and by what. All of this needs experiments_update(). */
#pragma once

#include "ledger/metrics.h"

struct best_measure {
    const char *name;   /* the history's own text */
    int direction;      /* -1 if lower is better, 1 if higher is, and 0 if that is unclear */
    const char *reason; /* why this metric: "the validation loss". NULL if it was asked for. */
};

/* `asked` is NAME[:min|max], or NULL for the one that the experiment's job or the directory's
 * config gives, else the validation loss, else the likeliest. An experiment of 0 is all versions
 * that are not hidden. -ENOENT if there is no such metric, and -EINVAL if its direction is unclear;
 * `measure` then has its name all the same. `why` is as in problem.h. */
int best_measure_choose(const struct history *history, uint32_t experiment, const char *asked,
                        struct best_measure *measure, struct buf *why);

/* Appends the `count` best that are kept, complete and not known to have NaNs, the best first. Of
 * equals the earlier is better, since a later one may only repeat its score. */
int best_versions(const struct history *history, uint32_t experiment,
                  const struct best_measure *measure, uint64_t count, version_numbers *best);

/* What the word `best` means, tags aside, or NULL. */
struct version *best_of(const struct history *history, struct best_measure *measure);
/* The same for a REF, with `asked` as above. On success `why` gets a remark that names the metric
 * and its direction.
 */
int best_resolve(const struct history *history, const char *asked, struct version **version,
                 struct buf *why);

/* Where NAME ends in NAME[:min|max], and the direction that follows it, or 0. */
size_t best_split_direction(const char *asked, int *direction);
