#include "upkeep/space/thinning.h"

#include "ledger/dropped_state.h"
#include "ledger/last_good.h"
#include "ledger/tree.h"
#include "objects/packs/pack_writer.h"

/* By version number. */
struct candidate {
    enum worth worth;
    double gain;                /* its share of the contents that would go with it */
    uint32_t kept, precious;    /* how many up to and including it are */
    uint32_t place;             /* among all that its experiment ever had */
    uint32_t earlier, later;    /* its kept neighbours there, or 0 */
    bool chosen, spoiled, base; /* spoiled: not complete, or gone bad */
};

bool version_is_owned_by(const struct version *version, uid_t owner)
{
    VEC_EACH (entry, &version->changes)
        if (owner != ANY_OWNER && (*entry)->type == ENTRY_FILE && (*entry)->stamp.uid != owner)
            return false;
    return true;
}

static enum worth worth_under(const struct thinning *rule, const struct version *version,
                              const struct standing *standing)
{
    if (!rule->policy)
        return !version_is_owned_by(version, rule->owner) ? WORTH_UNTOUCHABLE
               : standing->best                           ? MAX(standing->worth, WORTH_BEST)
                                                          : standing->worth;
    bool bound = policy_size_binds(rule->policy, rule->max_size, rule->experiment, version);
    bool spared =
        standing_is_among_best(standing, policy_of_version(rule->policy, version).keep_best);
    return bound && !spared && standing->worth != WORTH_ABANDONED ? standing->worth
                                                                  : WORTH_UNTOUCHABLE;
}

static int place_versions(struct history *history, const struct thinning *rule,
                          struct candidate *all)
{
    AUTO_FREE struct standing *standings = standings_make(history);
    AUTO_FREE struct {
        uint32_t seen, last_kept;
    } *experiments = calloc(history->experiments.count + 1, sizeof *experiments);
    if (!standings || !experiments)
        return -ENOMEM;
    for (uint32_t number = 1; number <= history_count(history); number++) {
        const struct version *version = history_version(history, number);
        struct candidate *own = &all[number];
        *own = (struct candidate){WORTH_UNTOUCHABLE, 0, own[-1].kept, .precious = own[-1].precious};
        if (!version)
            continue;
        __auto_type experiment = &experiments[MIN(version->experiment, history->experiments.count)];
        own->place = ++experiment->seen;
        if (version->pruned)
            continue;
        own->worth = worth_under(rule, version, &standings[number]);
        own->spoiled = !version_is_usable(version) || version_went_bad(version);
        own->kept++;
        own->precious += own->worth > rule->most;
        own->earlier = TAKE(experiment->last_kept, number);
        all[own->earlier].later = number;
    }
    return 0;
}

/* Small contents share their pack's inode. */
static double gain_of(struct history *history, const struct thinning *rule,
                      const struct entry *entry)
{
    struct content_place place;
    if (!rule->inodes)
        return (double)entry_stored_size(entry);
    return entry->stamp.size >= PACK_SMALL ||
           (objects_locate(history->objects, *entry_stored_content(entry), &place) == 0 &&
            place.loose);
}

/* A file's gain is spread over the kept versions that hold it. */
static int weigh_versions(struct history *history, const struct thinning *rule,
                          struct candidate *all)
{
    AUTO_VEC hashes live = {0};
    TRY(tree_live_contents(history, &live));
    VEC_EACH (track, &history->tracks)
        VEC_EACH (each, &(*track)->entries) {
            const struct entry *entry = *each;
            const struct hash *content = entry_stored_content(entry);
            if (!content || !entry->next || hashes_have(&live, *content))
                continue;
            struct candidate *first = &all[entry->version], *last = &all[entry->next->version - 1];
            uint32_t holders = last->kept - first[-1].kept;
            /* A job's limit is on what its own versions saved, whoever else holds that too. */
            if (rule->experiment && holders && history_kept(history, entry->version))
                last = first, holders = 1;
            if (!holders || last->precious != first[-1].precious)
                continue;
            double share = gain_of(history, rule, entry) / holders;
            bool base = rule->bases && hashes_have(rule->bases, entry->hash);
            base |= rule->bases && hashes_have(rule->bases, *content);
            for (struct candidate *holder = first; holder <= last; holder++) {
                holder->gain += holder->kept > holder[-1].kept ? share : 0;
                holder->base |= base;
            }
        }
    return 0;
}

static struct candidate *list_candidates(struct history *history, const struct thinning *rule)
{
    AUTO_FREE struct candidate *all = calloc(history_count(history) + 1, sizeof *all);
    return all && place_versions(history, rule, all) == 0 && weigh_versions(history, rule, all) == 0
               ? TAKE(all, NULL)
               : NULL;
}

/* The stretch of its experiment that has no version once it has gone. */
static uint32_t gap_without(const struct candidate *all, const struct candidate *own)
{
    return own->spoiled                 ? 0
           : own->earlier && own->later ? all[own->later].place - all[own->earlier].place
                                        : UINT32_MAX;
}

/* Of equals, the older goes first. */
static bool goes_before(const struct thinning *rule, const struct candidate *all,
                        const struct candidate *newer, const struct candidate *older)
{
    if (newer->worth != older->worth || rule->policy)
        return newer->worth < older->worth;
    return newer->base != older->base ? older->base
                                      : gap_without(all, newer) < gap_without(all, older);
}

int thinning_choose(struct history *history, const void *context, version_numbers *doomed)
{
    const struct thinning *rule = context;
    AUTO_FREE struct candidate *all = list_candidates(history, rule);
    if (!all)
        return -ENOMEM;
    for (double gain = 0; gain < (double)rule->wanted;) {
        struct candidate *next = NULL;
        for (struct candidate *own = all + 1; own <= all + history_count(history); own++)
            if (own->gain > 0 && !own->chosen && (!next || goes_before(rule, all, own, next)))
                next = own;
        /* Those that have gone may have been all that was built on it. */
        if (!next || (next->base && doomed->count))
            break;
        TRY(VEC_PUSH(doomed, (uint32_t)(next - all)));
        next->chosen = true;
        gain += next->gain;
        all[next->earlier].later = next->later;
        all[next->later].earlier = next->earlier;
    }
    return 0;
}

int thinning_offer(struct history *history, const struct thinning *rule, uint64_t *offer)
{
    AUTO_FREE struct candidate *all = list_candidates(history, rule);
    if (!all)
        return -ENOMEM;
    double gain = 0;
    for (uint32_t number = 1; number <= history_count(history); number++)
        gain += all[number].gain;
    *offer = (uint64_t)fmin(ceil(gain), 0x1p62);
    return 0;
}
