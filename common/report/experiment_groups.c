#include "report/experiment_groups.h"

#include "fold/evidence/neighbour_groups.h"

static uint32_t last_save(const struct history *history, uint32_t experiment)
{
    for (uint32_t number = history_count(history); number; number--) {
        const struct version *version = history_version(history, number);
        if (version && version->experiment == experiment && version->kind == VERSION_SAVE)
            return number;
    }
    return 0;
}

/* Leaves only the groups that have a member of the experiment. Returns whether any is spread. */
static bool keep_own_groups(const struct history *history, uint32_t experiment,
                            struct experiment_groups *found)
{
    size_t kept = 0;
    bool spread = false;
    VEC_EACH (group, &found->groups.all) {
        bool own = false;
        VEC_EACH (member, &(*group)->members) {
            const struct provenance *from = (*member)->sample->source;
            const struct version *version = history_version(history, from->version);
            own |= from->neighbour == found->hood.all.items[0] && version &&
                   version->experiment == experiment;
        }
        spread |= own && group_is_spread(*group);
        if (own)
            found->groups.all.items[kept++] = *group;
        else
            VEC_FREE(&(*group)->members);
    }
    found->groups.all.count = kept;
    return spread;
}

int experiment_groups_find(struct history *history, uint32_t experiment, const char *declared,
                           struct experiment_groups *found)
{
    struct replay *replay = &found->hood.replay;
    TRY(neighbourhood_open(history, last_save(history, experiment), NULL, &found->hood));
    TRY(replay_run(replay));
    TRY(groups_form(&(struct job_facts){.past = replay->past, replay->past_count, declared}, 0,
                    &found->groups));
    if (keep_own_groups(history, experiment, found)) {
        found->prefix = found->hood.all.items[0]->prefix;
        return 0;
    }
    groups_free(&found->groups);
    found->prefix = "";
    TRY(earlier_sets_of_experiment(history, experiment, &found->past));
    return groups_form(&(struct job_facts){.past = found->past.sets, found->past.count, declared},
                       0, &found->groups);
}

void experiment_groups_free(struct experiment_groups *found)
{
    groups_free(&found->groups);
    earlier_sets_free(&found->past);
    neighbourhood_close(&found->hood);
}
