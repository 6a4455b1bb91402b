#include "fold/evidence/neighbour_groups.h"

#include "fold/evidence/neighbours.h"
#include "sets/rotation.h"

static const struct provenance *provenance_of(const struct act *act)
{
    return act->source;
}

bool group_is_spread(const struct group *group)
{
    VEC_EACH (member, &group->members)
        if (provenance_of((*member)->sample)->neighbour !=
            provenance_of(group->members.items[0]->sample)->neighbour)
            return true;
    return false;
}

/* Gives the job's own groups the verdict of the wider group that they are a part of. */
static int pass_verdicts_on(const struct job_facts *facts, const struct set *set, void *context)
{
    struct job *job = context;
    struct arena *arena = &job->set.groups.members.arena;
    EACH_ACT (act, facts, set->extent) {
        struct act *original = provenance_of(act)->original;
        struct group *own = original ? original->group : NULL;
        /* A rank next door is still at work. */
        if (own && set->state != SET_ENDED && own->reason.judgement != JUDGED_BROKEN)
            job->set.state = job->set.state == SET_ENDED ? SET_RESTING : job->set.state;
        if (!own || set->state != SET_ENDED || !act->group || own->spread ||
            act->group->reason.judgement < MAX(own->reason.judgement, JUDGED_DOUBTFUL) ||
            !group_is_spread(act->group))
            continue;
        own->reason = act->group->reason;
        own->spread = true;
        own->reason.file = own->reason.file ? arena_text(arena, own->reason.file) : NULL;
        if (!(own->reason.lacks = arena_text(arena, own->reason.lacks)))
            return -ENOMEM;
    }
    return 0;
}

int neighbours_review(struct history *history, struct job *job)
{
    AUTO_NEIGHBOURHOOD struct neighbourhood hood = {0};
    TRY(neighbourhood_open(history, history_count(history), job, &hood));
    hood.replay.visit = pass_verdicts_on;
    hood.replay.context = job;
    TRY(replay_run(&hood.replay));
    if (hood.all.count > 1)
        rotation_follow_broken(&job->facts, job->set.extent, &job->set.groups);
    return 0;
}

struct matching {
    const struct neighbour *own;
    uint32_t version;
    acts set; /* that the version is a part of */
};

static int keep_matching_set(const struct job_facts *facts, const struct set *set, void *context)
{
    struct matching *matching = context;
    bool matches = false;
    EACH_ACT (act, facts, set->extent)
        matches |= provenance_of(act)->neighbour == matching->own &&
                   provenance_of(act)->version == matching->version;
    EACH_ACT (act, facts, set->extent)
        if (matches && act->kind == ACT_SAVED)
            TRY(VEC_PUSH(&matching->set, *act));
    return 0;
}

static bool has_state(const struct group *group)
{
    VEC_EACH (member, &group->members)
        if (part_is_state((*member)->part))
            return true;
    return false;
}

static int note_counterpart(counterparts *found, const struct provenance *from, bool sure)
{
    const char *dir = from->neighbour->history->store.dir_path;
    VEC_EACH (known, found)
        if (str_equal(known->dir, dir)) {
            known->version = MAX(known->version, from->version);
            known->sure |= sure;
            return 0;
        }
    TRY(VEC_PUSH(found, (struct counterpart){NULL, from->version, sure}));
    return (VEC_LAST(found)->dir = strdup(dir)) ? 0 : -ENOMEM;
}

/* The groups are those that the whole timeline shows: a first checkpoint has no past of its own. */
static int match_groups(const struct replay *replay, const struct matching *matching,
                        counterparts *found)
{
    AUTO_GROUPS struct groups groups = {0};
    TRY(groups_form(&(struct job_facts){.past = replay->past, replay->past_count}, 0, &groups));
    VEC_EACH (act, &matching->set) {
        const struct member *member = map_get(&groups.members.by_role, act->name.role.name);
        act->group = member ? member->group : NULL;
    }
    const struct group *done = NULL;
    VEC_EACH (act, &matching->set) {
        if (provenance_of(act)->neighbour != matching->own || !act->group || act->group == done)
            continue;
        bool sure = has_state(done = act->group);
        VEC_EACH (other, &matching->set)
            if (other->group == done && provenance_of(other)->neighbour != matching->own)
                TRY(note_counterpart(found, provenance_of(other), sure));
    }
    return 0;
}

int neighbours_find_counterparts(struct history *history, uint32_t version, counterparts *found)
{
    AUTO_NEIGHBOURHOOD struct neighbourhood hood = {0};
    TRY(neighbourhood_open(history, version, NULL, &hood));
    struct matching matching = {hood.all.items[0], version, {0}};
    hood.replay.visit = keep_matching_set;
    hood.replay.context = &matching;
    int result = replay_run(&hood.replay);
    result = result < 0 ? result : match_groups(&hood.replay, &matching, found);
    VEC_FREE(&matching.set);
    VEC_EACH (counterpart, found)
        counterpart->sure &= !hood.unsure;
    return result;
}

void counterparts_free(counterparts *list)
{
    VEC_EACH (counterpart, list)
        free(counterpart->dir);
    VEC_FREE(list);
}
