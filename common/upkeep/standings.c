#include "upkeep/standings.h"

#include "ledger/best.h"
#include "ledger/descent.h"
#include "ledger/last_good.h"
#include "upkeep/bad_checkpoints.h"

#define SAVES_COMPARED 3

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
        if (entry && entry_is_checkpoint(entry)) {
            tallies[entry->experiment < tally_count ? entry->experiment : 0].live = true;
            tallies->live = true;
        }
    }
}

/* Both ways if it is unclear which is better, and not at all if all are equal. */
static int mark_best(const struct history *history, uint32_t experiment, struct standing *standings)
{
    struct best_measure measure;
    AUTO_BUF struct buf why = {0};
    AUTO_VEC version_numbers ranked = {0};
    int result = best_measure_choose(history, experiment, NULL, &measure, &why);
    if (!measure.name)
        return result == -ENOENT ? 0 : result;
    for (int direction = -1; direction <= 1; direction += 2) {
        if (measure.direction == -direction)
            continue;
        ranked.count = 0;
        TRY(best_versions(history, experiment,
                          &(struct best_measure){measure.name, direction, NULL}, UINT64_MAX,
                          &ranked));
        for (size_t i = 0; i < ranked.count; i++) {
            struct standing *standing = &standings[ranked.items[i]];
            standing->rank = standing->rank ? MIN(standing->rank, i + 1) : i + 1;
        }
        if (ranked.count)
            standings[ranked.items[0]].best |=
                version_metric_value(history_version(history, ranked.items[0]), measure.name) !=
                version_metric_value(history_version(history, *VEC_LAST(&ranked)), measure.name);
    }
    return 0;
}

static void mark_last_good(const struct history *history, uint32_t experiment,
                           struct standing *standings)
{
    const struct version *good = last_good_of(history, experiment, UINT32_MAX);
    if (good && good != descent_live_save(history, experiment))
        standings[good->number].worth = MAX(standings[good->number].worth, WORTH_LAST_GOOD);
}

static enum worth worth_of(const struct version *version, const struct tally *before)
{
    bool usable = version_is_usable(version);
    if (!before->count || (usable && !before->complete))
        return before->count && !before->live ? WORTH_ABANDONED : WORTH_UNTOUCHABLE;
    if (usable && finiteness_is_sound(version->finite) && !before->finite_seen)
        return WORTH_LAST_FINITE;
    return usable && before->complete == 1 ? WORTH_SECOND_NEWEST : WORTH_ORDINARY;
}

static void mark_untouchable(const struct history *history, struct standing *standings,
                             uint32_t number)
{
    if (history_version(history, number))
        standings[number].worth = WORTH_UNTOUCHABLE;
}

static void mark_needed(const struct history *history, struct standing *standings)
{
    VEC_EACH (tag, &history->tags)
        mark_untouchable(history, standings, tag->version);
    VEC_EACH (flagged, &history->flagged_groups)
        mark_untouchable(history, standings, (*flagged)->first - 1);
    VEC_EACH (version, &history->resting)
        mark_untouchable(history, standings, (*version)->wanting ? (*version)->number - 1 : 0);
    mark_untouchable(history, standings, history->intent.open ? history->intent.target : 0);
}

struct standing *standings_make(struct history *history)
{
    if (bad_checkpoints_update(history) < 0)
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
        struct tally *own = &tallies[version->experiment < tally_count ? version->experiment : 0];
        struct tally *among = own->live ? own : tallies;
        standings[number] = (struct standing){worth_of(version, among), .newer = among->count,
                                              .newer_complete = among->complete};
        for (struct tally *tally = among; tally; tally = tally == tallies ? NULL : tallies) {
            tally->count++;
            tally->complete += version_is_usable(version);
            tally->finite_seen |=
                version_is_usable(version) && finiteness_is_sound(version->finite);
        }
    }
    for (uint32_t i = 0; i < tally_count; i++) {
        if (mark_best(history, i, standings) < 0) {
            free(standings);
            return NULL;
        }
        if (tallies[i].live)
            mark_last_good(history, i, standings);
    }
    mark_needed(history, standings);
    return standings;
}

/* The largest of the last few, since a small file may be saved between two checkpoints. */
uint64_t standings_checkpoint_size(const struct history *history)
{
    uint64_t size = 0;
    for (uint32_t number = history_count(history), seen = 0; number && seen < SAVES_COMPARED;
         number--) {
        const struct version *version = history_version(history, number);
        if (version && version->kind == VERSION_SAVE && !version->incomplete && version->size) {
            size = MAX(size, MIN(version->size, UINT64_MAX / 16));
            seen++;
        }
    }
    return size;
}
