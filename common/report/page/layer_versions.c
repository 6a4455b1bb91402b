#include "report/page/layer_versions.h"

#include "ledger/descent.h"
#include "ledger/spikes.h"
#include "report/page/weight_visit.h"

/* Of where a spike began or NaNs came. Each takes up to three versions. */
#define TROUBLES_MAX 3

static bool can_be_read(const struct version *version)
{
    return ref_may_mean(version) && version_is_save(version) && version->last == version->number;
}

const struct version *layer_version_before(const struct history *history,
                                           const struct version *version)
{
    do
        version = version_parent(history, version);
    while (version && !can_be_read(version));
    return version;
}

static int compare_numbers(const void *a, const void *b)
{
    return ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

static bool is_chosen(const struct layer_versions *versions, uint32_t number)
{
    VEC_EACH (chosen, &versions->chosen)
        if (*chosen == number)
            return true;
    return false;
}

static int choose(struct layer_versions *versions, const struct version *version)
{
    if (!can_be_read(version) || versions->chosen.count == LAYER_VERSIONS_MAX ||
        is_chosen(versions, version->number))
        return 0;
    return VEC_PUSH(&versions->chosen, version->number);
}

/* 0 if all is well, and more the worse it is. */
static int badness(const struct version *version)
{
    return !version ? 0 : version->finite == FINITE_NO ? 2 : version_is_past_spike(version);
}

static int choose_troubles(const struct history *history, const version_numbers *all,
                           struct layer_versions *versions)
{
    size_t troubles = 0;
    for (size_t i = all->count; i-- > 0 && troubles < TROUBLES_MAX;) {
        const struct version *version = history_version(history, all->items[i]);
        const struct version *before = layer_version_before(history, version);
        if (badness(version) <= badness(before))
            continue;
        troubles++;
        if (version->finite == FINITE_NO && !versions->first_nan)
            versions->first_nan = version->number;
        TRY(choose(versions, before));
        TRY(choose(versions, version));
        if (i + 1 < all->count)
            TRY(choose(versions, history_version(history, all->items[i + 1])));
    }
    return 0;
}

/* The first has nothing to be compared with. */
static int choose_evenly(const version_numbers *all, struct layer_versions *versions)
{
    AUTO_VEC version_numbers rest = {0};
    for (size_t i = 1; i < all->count; i++)
        if (!is_chosen(versions, all->items[i]))
            TRY(VEC_PUSH(&rest, all->items[i]));
    size_t more = MIN(rest.count, LAYER_VERSIONS_MAX - versions->chosen.count);
    for (size_t i = 0; i < more; i++)
        TRY(VEC_PUSH(&versions->chosen, rest.items[spread_evenly(i, more, rest.count)]));
    return 0;
}

int layer_versions_choose(const struct history *history, uint32_t experiment,
                          const version_numbers *wanted, struct layer_versions *versions)
{
    AUTO_VEC version_numbers all = {0};
    VEC_EACH (version, &history->versions)
        if (can_be_read(*version) && (!experiment || (*version)->experiment == experiment))
            TRY(VEC_PUSH(&all, (*version)->number));
    versions->of = all.count;
    TRY(choose_troubles(history, &all, versions));
    VEC_EACH (number, wanted)
        TRY(choose(versions, history_version(history, *number)));
    TRY(choose_evenly(&all, versions));
    VEC_SORT(&versions->chosen, compare_numbers);
    return 0;
}
