#include "upkeep/policy.h"

#include "fold/evidence/experiment_index.h"
#include "store/config.h"

static bool says_anything(struct limits limits)
{
    return limits_any(limits) || limits.keep_best;
}

/* Experiments are inferred, and may be joined wrongly for a while. So a job speaks only for the
 * roles that were saved under a limit. */
static int find_bound(struct history *history, struct policy *policy)
{
    AUTO_MAP struct map roles = {0};
    VEC_EACH (version, &history->versions)
        if (*version && (*version)->origin && says_anything((*version)->origin->limits))
            VEC_EACH (entry, &(*version)->changes)
                TRY(map_put(&roles, track_role(history, (*entry)->track)->name, *entry));
    VEC_EACH (version, &history->versions) {
        bool saves = false, known = false;
        for (size_t i = 0; *version && i < (*version)->changes.count; i++) {
            const struct entry *entry = (*version)->changes.items[i];
            saves |= entry_is_checkpoint(entry);
            known |= entry_is_checkpoint(entry) &&
                     map_get(&roles, track_role(history, entry->track)->name);
        }
        if (*version)
            policy->bound[(*version)->number] = known || !saves;
    }
    return 0;
}

int policy_load(struct history *history, struct policy *policy)
{
    AUTO_CONFIG struct config config = config_load(&history->store);
    *policy = (struct policy){.directory = config.parsed.limits};
    policy->directory.metric = NULL; /* which goes with `config` */
    TRY(experiments_update(history));
    policy->of_job = calloc(history->experiments.count + 1, sizeof *policy->of_job);
    policy->bound = calloc(history_count(history) + 1, sizeof *policy->bound);
    if (!policy->of_job || !policy->bound)
        return -ENOMEM;
    policy->experiments = history->experiments.count;
    policy->versions = history_count(history);
    bool any = false;
    VEC_EACH (each, &history->versions) {
        const struct version *version = *each;
        if (version && version->kind == VERSION_SAVE && version->origin && version->experiment &&
            version->experiment <= policy->experiments) {
            policy->of_job[version->experiment] = version->origin->limits;
            any |= says_anything(version->origin->limits);
        }
    }
    return any ? find_bound(history, policy) : 0;
}

void policy_free(struct policy *policy)
{
    free(policy->of_job);
    free(policy->bound);
}

struct limits policy_of_job(const struct policy *policy, uint32_t experiment)
{
    return policy->of_job && experiment <= policy->experiments ? policy->of_job[experiment]
                                                               : (struct limits){0};
}

struct limits policy_of_version(const struct policy *policy, const struct version *version)
{
    struct limits job = {0}, stored = policy->directory;
    if (policy->bound && version->number <= policy->versions && policy->bound[version->number])
        job = policy_of_job(policy, version->experiment);
    return (struct limits){job.keep ? job.keep : stored.keep,
                           job.keep_optimizer ? job.keep_optimizer : stored.keep_optimizer,
                           job.max_size ? job.max_size : stored.max_size,
                           .keep_best = job.keep_best ? job.keep_best : stored.keep_best};
}

bool policy_size_binds(const struct policy *policy, uint64_t max_size, uint32_t experiment,
                       const struct version *version)
{
    return policy_of_version(policy, version).max_size == max_size &&
           (!experiment || version->experiment == experiment);
}

bool policy_is_empty(const struct policy *policy)
{
    for (uint32_t experiment = 1; experiment <= policy->experiments; experiment++)
        if (limits_any(policy->of_job[experiment]))
            return false;
    return !limits_any(policy->directory);
}
