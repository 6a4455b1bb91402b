#include "upkeep/space/size_limit.h"

#include "ledger/dropped_state.h"
#include "store/space/store_size.h"
#include "sys/disk.h"
#include "upkeep/garbage.h"
#include "upkeep/loose_packing.h"
#include "upkeep/space/expiry.h"
#include "upkeep/space/thinning.h"

/* The versions that one limit binds. */
struct scope {
    const struct policy *policy;
    uint64_t max_size;
    uint32_t experiment; /* 0 for the directory's limit */
};

struct usage {
    uint64_t counted, stored; /* the scope's share of the store */
    double ratio;             /* of stored bytes to saved ones */
    bool whole;               /* no kept version lies outside it */
};

static struct scope scope_of(const struct policy *policy, uint32_t experiment)
{
    return (struct scope){policy,
                          experiment ? policy_of_job(policy, experiment).max_size
                                     : policy->directory.max_size,
                          experiment};
}

static int measure(struct history *history, const struct scope *scope, struct usage *usage)
{
    struct store_size size;
    double own = 0, all = 0;
    TRY(store_size_measure(history->store.root, ".", &size));
    VEC_EACH (each, &history->versions) {
        const struct version *version = *each;
        if (!version || version->pruned || version->source)
            continue;
        bool bound = policy_size_binds(scope->policy, scope->max_size, scope->experiment, version);
        VEC_EACH (entry, &version->changes) {
            all += (double)entry_stored_size(*entry);
            own += bound ? (double)entry_stored_size(*entry) : 0;
        }
    }
    double counted = (double)store_size_counted(&size, standings_checkpoint_size(history)),
           share = own < all ? own / all : 1;
    *usage = (struct usage){(uint64_t)(counted * share), (uint64_t)((double)size.stored * share),
                            all > 0 && counted > 0 ? fmin(counted / all, 1) : 1, own >= all};
    return 0;
}

static int collect(struct turn *turn)
{
    int result = garbage_collect(turn);
    return error_is_no_room(result) ? 0 : result;
}

/* These return whether anything has gone. */
static int drop_what_is_no_version(struct turn *turn, uint64_t excess)
{
    struct dropped_extras extras = {0};
    const struct version *newest = history_version(turn->history, history_count(turn->history));
    TRY(expiry_drop_early(turn, excess, ANY_OWNER, &extras));
    if (extras.failed_saves || extras.leftovers)
        return true;
    return garbage_share_live(turn, excess, newest ? newest->first : 0, true);
}

static int drop_oldest(struct turn *turn, const struct scope *scope, uint64_t bytes, bool dry_run,
                       version_numbers *pruned)
{
    size_t before = pruned->count;
    for (enum worth most = WORTH_ORDINARY; most <= WORTH_LAST_GOOD && pruned->count == before;
         most++) {
        struct thinning rule = {dry_run ? WORTH_LAST_GOOD : most, bytes, scope->policy,
                                scope->max_size, .experiment = scope->experiment};
        TRY(retention_prune(turn, thinning_choose, &rule, dry_run, pruned));
    }
    return pruned->count > before;
}

/* A version frees at most its saved size, so no round takes more than it must. */
static int enforce(struct turn *turn, const struct size_limit *limit, const struct scope *scope,
                   version_numbers *pruned)
{
    for (bool tidied = false;; tidied = true) {
        struct usage usage;
        TRY(measure(turn->history, scope, &usage));
        if (usage.counted + limit->coming <= scope->max_size)
            return 0;
        uint64_t excess = usage.counted + limit->coming - scope->max_size;
        if (limit->dry_run) {
            TRY(drop_oldest(turn, scope, (uint64_t)((double)excess / usage.ratio), true, pruned));
            return 0;
        }
        if (!tidied) { /* of what a keeper has left that gave way to us */
            TRY(loose_drop_packed(turn));
            TRY(collect(turn));
            continue;
        }
        int gone = usage.whole ? drop_what_is_no_version(turn, excess) : 0;
        if (!gone)
            gone = drop_oldest(turn, scope, excess, false, pruned);
        if (!gone && usage.whole && usage.stored > scope->max_size)
            gone = garbage_share_live(turn, usage.stored - scope->max_size, UINT32_MAX, true);
        if (gone <= 0)
            return gone;
        TRY(collect(turn));
    }
}

int size_limit_enforce(struct turn *turn, const struct size_limit *limit, version_numbers *pruned)
{
    for (uint32_t experiment = 0; experiment <= limit->policy->experiments; experiment++) {
        struct scope scope = scope_of(limit->policy, experiment);
        if (scope.max_size)
            TRY(enforce(turn, limit, &scope, pruned));
    }
    return 0;
}

int size_limit_slack(struct history *history, const struct policy *policy, uint64_t *slack)
{
    *slack = UINT64_MAX / 2;
    for (uint32_t experiment = 0; experiment <= policy->experiments; experiment++) {
        struct scope scope = scope_of(policy, experiment);
        struct usage usage = {0};
        if (scope.max_size)
            TRY(measure(history, &scope, &usage));
        if (usage.whole)
            *slack = MIN(*slack, scope.max_size - MIN(scope.max_size, usage.stored));
    }
    return 0;
}
