#include "sets/rotation.h"

static struct member *member_of(const struct groups *groups, const struct act *act)
{
    return map_get(&groups->members.by_role, act->name.role.name);
}

/* tar and mv delete the very file that they are about to write. */
static bool makes_way(const struct job_facts *facts, const struct act *act)
{
    const struct act *next = act + 1;
    return next < facts->acts + facts->count && next->kind <= ACT_FAILED &&
           str_equal(next->path, act->path) && time_span(act->ended, next->began) < PAUSE_OF_WORK &&
           (act == facts->acts || act[-1].kind != ACT_DELETED);
}

/* To delete several checkpoints at once is to clear them out, unless it is a habit. */
static bool clears_out(const struct job_facts *facts, size_t extent, const struct member *member)
{
    size_t deleted = 0;
    if (!member->deleted || member->deleted_first || !act_is_numbered(member->deleted))
        return false;
    EACH_ACT (act, facts, extent) {
        deleted = act->kind == ACT_SAVED && act_is_major(act) ? 0 : deleted;
        if (act->kind == ACT_DELETED && str_equal(act->name.role.name, member->role) && deleted++)
            return true;
    }
    return false;
}

void rotation_mark_misled(struct act *list, size_t count)
{
    const struct act *lost = NULL;
    for (struct act *act = list; act < list + count; act++) {
        if (act->flags & EVENT_LOST)
            lost = act;
        else if (lost && act->kind == ACT_SAVED &&
                 str_equal(act->name.role.name, lost->name.role.name))
            lost = NULL;
        act->misled = lost && act->kind == ACT_DELETED;
    }
}

void rotation_recognise(const struct job_facts *facts, size_t extent, struct groups *groups)
{
    bool cleared = false;
    for (size_t i = 0, asked = 0; i < groups->members.all.count && asked < 16; i++) {
        asked += groups->members.all.items[i]->deleted != NULL;
        cleared |= clears_out(facts, extent, groups->members.all.items[i]);
    }
    EACH_ACT (act, facts, extent)
        if (act->kind == ACT_DELETED)
            act->own = (act->own && !cleared) || makes_way(facts, act) || act->misled;
    /* A pointer that is left behind is affected by its target's deletion. */
    VEC_EACH (member, &groups->members.all)
        if ((*member)->bond == BOND_POINTER && rotation_left_without(groups, (*member)->group))
            (*member)->group->active = true;
}

static bool was_rotated(const struct member *member)
{
    return member->deleted && member->deleted->own;
}

/* The member that the pointer last named, if that file has been rotated away. */
static const struct member *lost_target(const struct groups *groups, const struct member *pointer)
{
    const char *target = pointer->last ? pointer->last->holds.points : NULL;
    for (size_t i = 0; target && i < groups->members.all.count; i++) {
        const struct member *member = groups->members.all.items[i];
        if (was_rotated(member) && str_equal(member->deleted->path, target) &&
            !(member_is_saved(member) && str_equal(member->now->path, target)))
            return member;
    }
    return NULL;
}

/* The next numbered checkpoint came first; or a final model did, after which they have all served.
 * A new name is no final model where the deleted file itself had come by a rename. */
static bool was_replaced(const struct groups *groups, const struct member *deleted)
{
    VEC_EACH (each, &groups->members.all) {
        const struct act *saved = member_is_saved(*each) ? (*each)->now : NULL;
        if (saved && member_may_be_weights(*each) && !(saved->flags & EVENT_MOVED) &&
            ((!(*each)->sets && !(deleted->last->flags & EVENT_MOVED)) ||
             (saved < deleted->deleted && act_is_numbered(saved) &&
              act_is_numbered(deleted->deleted))))
            return true;
    }
    return false;
}

const struct member *rotation_left_without(const struct groups *groups, const struct group *group)
{
    VEC_EACH (each, &group->members) {
        const struct member *member = *each;
        if (member->now || !member_counts(member))
            continue;
        if (member->bond == BOND_POINTER
                ? was_rotated(member) || lost_target(groups, member)
                : was_rotated(member) && (!member->minor || act_is_numbered(member->sample)) &&
                      !was_replaced(groups, member) &&
                      (member->sets & group->earlier & -group->earlier))
            return member;
    }
    return NULL;
}

/* The broken group that cannot go back without this group's deleted files. */
static struct group *group_needing_deleted(const struct groups *groups, struct group *group)
{
    if (group_is_broken(group))
        return group;
    VEC_EACH (member, &groups->members.all) {
        const struct member *target =
            (*member)->bond == BOND_POINTER && group_is_broken((*member)->group)
                ? lost_target(groups, *member)
                : NULL;
        if (target && target->group == group)
            return (*member)->group;
    }
    return NULL;
}

void rotation_follow_broken(const struct job_facts *facts, size_t extent, struct groups *groups)
{
    bool any = false;
    VEC_EACH (group, &groups->all)
        any |= group_is_broken(*group);
    if (!any)
        return;
    EACH_ACT (act, facts, extent)
        if (act->holds.points)
            EACH_ACT (target, facts, extent)
                if (target->kind != ACT_DELETED && str_equal(target->path, act->holds.points) &&
                    group_is_broken(target->group))
                    act->group = target->group;
    struct group *lost = NULL;
    EACH_ACT (act, facts, extent) {
        const struct member *member = member_of(groups, act);
        if ((act->flags & EVENT_LOST) && group_is_broken(act->group))
            lost = act->group;
        if (act->kind == ACT_DELETED && act->own)
            act->group =
                group_needing_deleted(groups, member->now ? member->now->group : member->group);
        /* A final model has taken the place of the numbered checkpoints. */
        if (act->misled && !act->group && !member->now)
            act->group = lost;
    }
}
