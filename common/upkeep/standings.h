/* How much each kept version is worth to its experiment. All that removes anything goes by this. */
#pragma once

#include "ledger/history.h"

/* The first to go first. */
enum worth {
    WORTH_ORDINARY,
    WORTH_SECOND_NEWEST,
    WORTH_ABANDONED, /* the newest complete one, where the program has deleted all its files since
                      */
    WORTH_LAST_FINITE,
    WORTH_LAST_GOOD,
    WORTH_BEST,
    WORTH_UNTOUCHABLE /* the newest, the tagged, and what recovery or a rollback needs */
};

struct standing {
    enum worth worth; /* never WORTH_BEST */
    bool best;        /* by its experiment's metric, either way if its name does not say which */
    uint64_t rank;    /* by the same, from 1; or 0 */
    uint64_t newer, newer_complete; /* kept versions of its experiment */
};

/* Indexed by version number, or NULL for want of memory. An experiment whose files are all gone has
 * no standing of its own: its versions are ranked among all. */
struct standing *standings_make(struct history *history);

/* Whether a `keep-best` of this count spares it. */
static inline bool standing_is_among_best(const struct standing *standing, uint64_t count)
{
    return standing->rank && standing->rank <= count;
}

static inline bool version_is_usable(const struct version *version)
{
    return !version->incomplete && version->kind != VERSION_DELETE;
}

/* The size of the newest checkpoint, which the next is likely to have too. */
uint64_t standings_checkpoint_size(const struct history *history);
