#include "upkeep/retention.h"

#include "sys/clock.h"
#include "upkeep/standings.h"

static bool is_milestone(const struct version *version, uint64_t every)
{
    double count = isnan(version->progress.epoch) ? version->number : version->progress.epoch;
    return every && !version->incomplete && fmod(count, (double)every) == 0;
}

static bool is_kept(const struct retention *rule, const struct version *version,
                    const struct standing *standing)
{
    struct limits limits = policy_of_version(rule->policy, version);
    return (!limits.keep && !rule->keep_every && !rule->keep_for) ||
           standing->worth > WORTH_SECOND_NEWEST || standing->newer < limits.keep ||
           standing_is_among_best(standing, limits.keep_best) ||
           is_milestone(version, rule->keep_every) ||
           (rule->keep_for && version->time >= clock_wall() - rule->keep_for);
}

int retention_choose(struct history *history, const void *rule, version_numbers *doomed)
{
    AUTO_FREE struct standing *standings = standings_make(history);
    if (!standings)
        return -ENOMEM;
    for (uint32_t number = 1; number <= history_count(history); number++) {
        const struct version *version = history_kept(history, number);
        if (version && !is_kept(rule, version, &standings[number]))
            TRY(VEC_PUSH(doomed, number));
    }
    return 0;
}

int retention_prune(struct turn *turn, version_chooser *choose, const void *rule, bool dry_run,
                    version_numbers *pruned)
{
    struct history *history = turn->history;
    AUTO_VEC version_numbers doomed = {0};
    TRY(choose(history, rule, &doomed));
    if (doomed.count && !dry_run) {
        /* Asked again under the lease: one may have been tagged meanwhile. */
        doomed.count = 0;
        TRY(history_lock(history, true));
        int result = choose(history, rule, &doomed);
        if (result == 0)
            result = history_commit_pruned(history, &doomed);
        history_unlock(history);
        TRY(result);
    }
    VEC_EACH (number, &doomed) {
        history_version(history, *number)->pruned = true;
        TRY(VEC_PUSH(pruned, *number));
    }
    return 0;
}
