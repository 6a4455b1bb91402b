#include "rollback/rollback_plan.h"

#include "fold/evidence/acts.h"
#include "fold/evidence/earlier_sets.h"
#include "fold/evidence/experiment_index.h"
#include "sets/groups.h"
#include "sys/path.h"

typedef VEC(uint32_t) experiment_list;

static bool has_experiment(const experiment_list *experiments, uint32_t experiment)
{
    VEC_EACH (each, experiments)
        if (*each == experiment)
            return true;
    return false;
}

static int add_experiment(experiment_list *experiments, uint32_t experiment)
{
    return !experiment || has_experiment(experiments, experiment)
               ? 0
               : VEC_PUSH(experiments, experiment);
}

/* The target's own experiment. One that found the files of several experiments is of them all. */
static int experiments_of(const struct version *target, experiment_list *experiments)
{
    TRY(add_experiment(experiments, target->experiment));
    VEC_EACH (entry, &target->changes)
        if (!target->experiment && entry_is_checkpoint(*entry))
            TRY(add_experiment(experiments, (*entry)->experiment));
    return 0;
}

int rollback_plan_add(struct rollback_plan *plan, struct track *track)
{
    struct step step = {track, track_now(track), track_at(track, plan->target)};
    bool same = entry_same_content(step.from, step.to) &&
                (!step.to || step.to->type == ENTRY_SYMLINK ||
                 (step.from->stamp.mode == step.to->stamp.mode &&
                  step.from->stamp.mtime == step.to->stamp.mtime));
    return same ? 0 : VEC_PUSH(&plan->steps, step);
}

int rollback_plan_make(struct history *history, const struct version *target,
                       struct rollback_plan *plan)
{
    AUTO_VEC experiment_list experiments = {0};
    TRY(experiments_update(history));
    TRY(experiments_of(target, &experiments));
    *plan = (struct rollback_plan){VERSION_ROLLBACK, target->number, target->number,
                                   .experiment = experiments.count ? experiments.items[0] : 0};
    VEC_EACH (track, &history->tracks) {
        const struct entry *wanted = track_at(*track, target->number);
        uint32_t owner = experiment_owning(history, (*track)->path);
        /* A file that no protected run has touched is left alone, unless it is missing. */
        bool ours = owner
                        ? has_experiment(&experiments, owner) ||
                              (wanted && has_experiment(&experiments, wanted->experiment))
                        : !target->experiment ||
                              (wanted && (wanted->version == target->number || !track_now(*track)));
        if (ours)
            TRY(rollback_plan_add(plan, *track));
    }
    rollback_plan_sort(plan);
    return 0;
}

static bool is_among(const strings *paths, const char *path)
{
    VEC_EACH (asked, paths)
        if (!**asked || str_equal(*asked, path) || path_below(*asked, path))
            return true;
    return false;
}

static const struct member *member_at(struct history *history, const struct groups *groups,
                                      const struct step *step, struct act *act)
{
    const struct member *member = act_of_entry(history, step->to ? step->to : step->from, act) == 0
                                      ? map_get(&groups->members.by_role, act->name.role.name)
                                      : NULL;
    return member && member_counts(member) ? member : NULL;
}

/* `left` are the steps of the whole rollback that `plan` does not take. */
static int find_split(struct history *history, const struct rollback_plan *plan,
                      const struct rollback_plan *left, const char **split)
{
    AUTO_EARLIER_SETS struct earlier_sets past = {0};
    AUTO_GROUPS struct groups groups = {0};
    TRY(earlier_sets_of_experiment(history, plan->experiment, &past));
    TRY(groups_form(&(struct job_facts){.past = past.sets, past.count}, 0, &groups));
    VEC_EACH (stays, &left->steps) {
        struct act staying, going;
        const struct member *member = member_at(history, &groups, stays, &staying);
        for (size_t i = 0;
             member && !entry_same_content(stays->from, stays->to) && i < plan->steps.count; i++) {
            const struct member *other = member_at(history, &groups, &plan->steps.items[i], &going);
            if (other && other->group == member->group &&
                going.name.role.count == staying.name.role.count) {
                *split = stays->track->path;
                return 0;
            }
        }
    }
    return 0;
}

int rollback_plan_paths(struct history *history, const struct version *target, const strings *paths,
                        struct rollback_plan *plan, const char **split)
{
    AUTO_ROLLBACK_PLAN struct rollback_plan left = {0};
    TRY(rollback_plan_make(history, target, &left));
    *plan = (struct rollback_plan){VERSION_ROLLBACK, target->number, target->number,
                                   .experiment = left.experiment};
    VEC_EACH (track, &history->tracks)
        if (is_among(paths, (*track)->path))
            TRY(rollback_plan_add(plan, *track));
    rollback_plan_sort(plan);
    size_t kept = 0;
    VEC_EACH (step, &left.steps)
        if (!is_among(paths, step->track->path))
            left.steps.items[kept++] = *step;
    left.steps.count = kept;
    uint32_t owner =
        plan->steps.count ? experiment_owning(history, plan->steps.items->track->path) : 0;
    plan->experiment = owner ? owner : plan->experiment;
    plan->base = kept || plan->experiment != left.experiment
                     ? experiment_newest(history, plan->experiment)
                     : 0;
    *split = NULL;
    return find_split(history, plan, &left, split);
}

const struct live_writer *rollback_blocker(const struct history *history, const struct fold *fold,
                                           const struct rollback_plan *plan)
{
    VEC_EACH (writer, &fold->alive) {
        uint32_t experiment = experiment_of_run(history, writer->run);
        bool apart = experiment && plan->experiment && experiment != plan->experiment;
        VEC_EACH (step, &plan->steps)
            apart &= experiment_owning(history, step->track->path) != experiment;
        if (!apart)
            return writer;
    }
    return NULL;
}

const char *step_action(const struct step *step)
{
    if ((step->to ? step->to : step->from)->type == ENTRY_FOLDER && step->from && step->to)
        return NULL;
    return !step->to                                  ? "remove"
           : !step->from                              ? "restore"
           : entry_same_content(step->from, step->to) ? NULL
                                                      : "replace";
}

void rollback_plan_free(struct rollback_plan *plan)
{
    VEC_FREE(&plan->steps);
}

static int compare_steps(const void *a, const void *b)
{
    return strcmp(((const struct step *)a)->track->path, ((const struct step *)b)->track->path);
}

void rollback_plan_sort(struct rollback_plan *plan)
{
    VEC_SORT(&plan->steps, compare_steps);
}
