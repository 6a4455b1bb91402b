#include "upkeep/retention.h"

#include "fold/evidence/experiment_index.h"

#include <math.h>

#define FLOOR_SETS 3

enum worth { ORDINARY, SECOND_NEWEST, LAST_FINITE, UNTOUCHABLE };

struct standing {
    enum worth worth;
    uint64_t rank; /* how many kept versions of its experiment are newer */
};

/* Of the versions of one experiment that have been ranked so far. The first is of all versions. */
struct tally {
    uint64_t count, complete;
    bool live, finite_seen;
};

static void mark_live_experiments(const struct history *history, struct tally *tallies,
                                  uint32_t tally_count)
{
    VEC_EACH (track, &history->tracks) {
        const struct entry *entry = track_now(*track);
        if (entry && entry->experiment && entry->experiment < tally_count &&
            entry_is_checkpoint(entry))
            tallies[entry->experiment].live = true;
    }
}

static void mark_untouchable(const struct history *history, struct standing *standings,
                             uint32_t number)
{
    if (history_version(history, number))
        standings[number].worth = UNTOUCHABLE;
}

/* Indexed by version number. An experiment whose files are all gone has no standing of its own: its
 * versions are ranked among all. */
static struct standing *rank_versions(struct history *history)
{
    if (experiments_update(history) < 0)
        return NULL;
    uint32_t count = history_count(history), tally_count = history->experiments.count + 1;
    AUTO_FREE struct tally *tallies = calloc(tally_count, sizeof *tallies);
    struct standing *standings = tallies ? calloc(count + 1, sizeof *standings) : NULL;
    if (!standings)
        return NULL;
    mark_live_experiments(history, tallies, tally_count);
    for (uint32_t number = count; number; number--) {
        const struct version *version = history_kept(history, number);
        if (!version)
            continue;
        struct tally *experiment =
            version->experiment < tally_count && tallies[version->experiment].live
                ? &tallies[version->experiment]
                : tallies;
        bool usable = !version->incomplete && version->kind != VERSION_DELETE,
             finite = usable && version->finite == FINITE_YES;
        standings[number].rank = experiment->count;
        if (!experiment->count || (usable && !experiment->complete))
            standings[number].worth = UNTOUCHABLE;
        else if (finite && !experiment->finite_seen)
            standings[number].worth = LAST_FINITE;
        else if (usable && experiment->complete == 1)
            standings[number].worth = SECOND_NEWEST;
        for (struct tally *tally = experiment; tally; tally = tally == tallies ? NULL : tallies)
            *tally = (struct tally){tally->count + 1, tally->complete + usable, tally->live,
                                    tally->finite_seen || finite};
    }
    VEC_EACH (tag, &history->tags)
        mark_untouchable(history, standings, tag->version);
    VEC_EACH (flagged, &history->flagged_groups)
        mark_untouchable(history, standings, (*flagged)->first - 1);
    VEC_EACH (version, &history->resting)
        mark_untouchable(history, standings, (*version)->wanting ? (*version)->number - 1 : 0);
    mark_untouchable(history, standings, history->intent.open ? history->intent.target : 0);
    return standings;
}

static bool is_milestone(const struct version *version, uint64_t every)
{
    double count = isnan(version->progress.epoch) ? version->number : version->progress.epoch;
    return every && !version->incomplete && fmod(count, (double)every) == 0;
}

int retention_by_count(struct history *history, const struct retention *rule,
                       version_numbers *doomed)
{
    if (!rule->keep && !rule->keep_every)
        return 0;
    AUTO_FREE struct standing *standings = rank_versions(history);
    if (!standings)
        return -ENOMEM;
    for (uint32_t number = 1; number <= history_count(history); number++) {
        const struct version *version = history_kept(history, number);
        if (version && standings[number].worth < LAST_FINITE &&
            standings[number].rank >= rule->keep && !is_milestone(version, rule->keep_every))
            TRY(VEC_PUSH(doomed, number));
    }
    return 0;
}

int retention_order(struct history *history, version_numbers *order, size_t *last_resort)
{
    AUTO_FREE struct standing *standings = rank_versions(history);
    if (!standings)
        return -ENOMEM;
    for (enum worth worth = ORDINARY; worth < UNTOUCHABLE; worth++) {
        if (worth == SECOND_NEWEST)
            *last_resort = order->count;
        for (uint32_t number = 1; number <= history_count(history); number++)
            if (history_kept(history, number) && standings[number].worth == worth)
                TRY(VEC_PUSH(order, number));
    }
    return 0;
}

uint64_t retention_floor(const struct history *history)
{
    for (uint32_t number = history_count(history); number; number--) {
        const struct version *version = history_version(history, number);
        if (version && version->kind == VERSION_SAVE && !version->incomplete && version->size)
            return FLOOR_SETS * MIN(version->size, UINT64_MAX / 4);
    }
    return 0;
}
