#include "sets/groups.h"

#include "frameworks/frameworks.h"
#include "sets/parts.h"
#include "sets/pointers.h"
#include "store/word_lists.h"
#include "sys/path.h"

#include <ctype.h>

/* Comparing each with each is for the few; thousands of shards are joined by their names. */
#define COMPARED_MAX 256

struct forming {
    const struct job_facts *facts;
    struct members *members;
    struct map firsts; /* from what some members have in common to the first of them */
};

static struct member *root_of(struct member *member)
{
    while (member->parent != member)
        member = member->parent = member->parent->parent;
    return member;
}

static void join(struct member *member, struct member *other, enum bond bond)
{
    if (member == other)
        return;
    member->bond = member->bond ? member->bond : bond;
    other->bond = other->bond                                  ? other->bond
                  : bond == BOND_STATE || bond == BOND_SIDECAR ? BOND_REWRITTEN
                                                               : bond;
    root_of(member)->parent = root_of(other);
}

/* Joins all the members that come with the same key. */
static int join_by(struct forming *forming, struct member *member, enum bond bond,
                   const struct buf *key)
{
    TRY(key->error);
    struct member *first = map_get(&forming->firsts, buf_text(key));
    if (first) {
        join(member, first, bond);
        return 0;
    }
    const char *kept = arena_text(&forming->members->arena, buf_text(key));
    return kept ? map_put(&forming->firsts, kept, member) : -ENOMEM;
}

/* Members of different families are never of one group, however often they have come together. */
static unsigned family_of(const struct member *member)
{
    const struct act *act = member->sample;
    return act->name.copy << 2 | act_is_numbered(act) << 1 |
           (member->part == PART_EVERYTHING && !act_is_numbered(act));
}

static enum bond bond_apart(const struct member *member)
{
    if (member->sample->flags & EVENT_APPENDED)
        return BOND_APPENDED;
    if (member->part == PART_POINTER && !member->sample->name.step_folder)
        return BOND_POINTER;
    if (framework_with(TRAIT_MARKER, path_base(member->role)))
        return BOND_ALONE;
    if (member->part == PART_OUTPUT)
        return BOND_OUTPUT;
    bool tried = member->now || member->last;
    return member->part == PART_OTHER && tried && !member->prompt ? BOND_AFTER_PAUSE : BOND_ALONE;
}

static bool is_apart(const struct member *member)
{
    return !member_counts(member) || member->bond == BOND_POINTER;
}

/* last.pt and a plain copy are whole checkpoints, as far as other weights go. */
static bool stands_alone(const struct member *member)
{
    return member_may_be_weights(member) && !member->sample->name.step_folder &&
           (member->copy || name_says_last(&member->sample->name));
}

static int join_by_names(struct forming *forming, struct member *member)
{
    const struct act *act = member->sample;
    AUTO_BUF struct buf key = {0};
    if (!act->name.copy && globs_match(forming->facts->declared, act->path)) {
        member->bond = BOND_DECLARED;
        buf_printf(&key, "declared %.*s", (int)act->name.experiment_folder, act->path);
        TRY(join_by(forming, member, BOND_DECLARED, &key));
        buf_truncate(&key, 0);
    } else {
        member->bond = bond_apart(member);
    }
    if (act->name.step_folder) {
        const char *end = member->role;
        for (size_t i = 0; i <= act->name.step_folder; i++)
            end = i == act->name.step_folder || act->path[i] == '/' ? strchrnul(end + 1, '/') : end;
        member->bond = member->bond ? member->bond : BOND_STEP_FOLDER;
        buf_printf(&key, "folder %.*s", (int)(end - member->role), member->role);
        return join_by(forming, member, BOND_STEP_FOLDER, &key);
    }
    if (member->part != PART_SHARD || is_apart(member))
        return 0;
    buf_printf(&key, "shard %u ", family_of(member));
    for (const char *at = member->role; *at; at++)
        buf_add(&key, at, !isdigit((unsigned char)*at));
    return join_by(forming, member, BOND_SHARD, &key);
}

/* Those that have always come together. Without a past, only a number or shards say so. */
static int join_by_shared_sets(struct forming *forming, struct member *member)
{
    bool numbered = act_is_numbered(member->sample);
    if (is_apart(member) || stands_alone(member) || !(member->sets || member->now) ||
        !(member->sets || numbered || member->part == PART_SHARD))
        return 0;
    AUTO_BUF struct buf key = {0};
    buf_printf(&key, "company %u %llx", family_of(member), (unsigned long long)member->sets);
    return join_by(forming, member,
                   numbered       ? BOND_NUMBER
                   : member->sets ? BOND_REWRITTEN
                                  : BOND_SHARD,
                   &key);
}

/* How well `weights` would do as what `member` is saved for; 0 if not at all. */
static unsigned affinity(const struct member *member, const struct member *weights)
{
    uint64_t sets = sets_recent(member->sets);
    bool comes_with = sets ? is_nearly_all(sets_count(sets & weights->sets), sets_count(sets))
                           : member->now && weights->now;
    if (!member_may_be_weights(weights) || is_apart(weights) || !comes_with ||
        family_of(member) != family_of(weights))
        return 0;
    uint64_t stem = weights->sample->name.stem;
    bool namesake = member->sample->name.stem == stem && (stem || weights->part == PART_WEIGHTS);
    /* What has a name of its own and comes for the first time is no part of an old checkpoint. */
    if (!sets && weights->sets && !namesake && member->sample->name.stem && !member->minor)
        return 0;
    return 1 + 16 * namesake + 8 * member_is_saved(weights) + 4 * (member->sets == weights->sets) +
           2 * !weights->copy + (weights->part == PART_WEIGHTS && !stem);
}

/* Training state and sidecars are of no use alone. */
static void attach_to_weights(const struct members *members, struct member *member)
{
    if (is_apart(member) || !(part_is_state(member->part) || member->minor))
        return;
    struct member *best = NULL;
    unsigned most = 0;
    for (size_t i = 0; i < MIN(members->all.count, COMPARED_MAX); i++) {
        unsigned score = affinity(member, members->all.items[i]);
        best = score > most ? members->all.items[i] : best;
        most = MAX(most, score);
    }
    if (best)
        join(member, best, part_is_state(member->part) ? BOND_STATE : BOND_SIDECAR);
}

static bool group_has(const struct members *members, struct member *of,
                      bool (*test)(const struct member *member))
{
    for (size_t i = 0; i < MIN(members->all.count, COMPARED_MAX); i++)
        if (root_of(members->all.items[i]) == root_of(of) && test(members->all.items[i]))
            return true;
    return false;
}

static bool is_state(const struct member *member)
{
    return member->part == PART_STATE || member->part == PART_EVERYTHING;
}

static bool is_weights_or_shard(const struct member *member)
{
    return member_may_be_weights(member) || (member->part == PART_SHARD && !member->minor);
}

/* Training state that has a fixed name, and no weights beside it, is that of the newest numbered
 * weights, if those have none of their own and always come with it. */
static void attach_to_numbered(const struct members *members, struct member *state)
{
    if (state->part != PART_STATE || state->minor || is_apart(state) || family_of(state) ||
        !state->sets || group_has(members, state, is_weights_or_shard))
        return;
    for (size_t i = 0; i < MIN(members->all.count, COMPARED_MAX); i++) {
        struct member *weights = members->all.items[i];
        if (is_weights_or_shard(weights) && act_is_numbered(weights->sample) &&
            !weights->sample->name.copy && !is_apart(weights) &&
            sets_recent(weights->sets) == sets_recent(state->sets) &&
            !group_has(members, weights, is_state)) {
            join(state, weights, BOND_STATE);
            return;
        }
    }
}

static bool has_own_state(const struct members *members, struct member *weights)
{
    for (size_t i = 0; i < MIN(members->all.count, COMPARED_MAX); i++)
        if (members->all.items[i]->part == PART_STATE &&
            root_of(members->all.items[i]) == root_of(weights) &&
            members->all.items[i]->sample->name.stem == weights->sample->name.stem)
            return true;
    return false;
}

/* One short checkpoint does not part two files. It does part a model that has a name and an
 * optimizer of its own, such as the best so far, from the rest. */
static void join_if_nearly_always(const struct members *members, struct member *a, struct member *b)
{
    uint64_t either = sets_recent(a->sets | b->sets);
    if (root_of(a) == root_of(b) || family_of(a) != family_of(b) ||
        !is_nearly_all(sets_count(either & a->sets & b->sets), sets_count(either)) ||
        (a->sample->name.stem && has_own_state(members, a)) ||
        (b->sample->name.stem && has_own_state(members, b)))
        return;
    join(a, b, act_is_numbered(a->sample) ? BOND_NUMBER : BOND_REWRITTEN);
}

static bool may_join_other_weights(const struct member *member)
{
    return member->sets && member_may_be_weights(member) && !is_apart(member) &&
           !stands_alone(member);
}

static int link_members(struct forming *forming)
{
    struct members *members = forming->members;
    VEC_EACH (member, &members->all)
        TRY(join_by_names(forming, *member));
    VEC_EACH (member, &members->all)
        TRY(join_by_shared_sets(forming, *member));
    VEC_EACH (member, &members->all)
        attach_to_weights(members, *member);
    VEC_EACH (member, &members->all)
        attach_to_numbered(members, *member);
    struct member **all = members->all.items;
    for (size_t a = 0; a < MIN(members->all.count, COMPARED_MAX); a++)
        for (size_t b = 0; b < a && may_join_other_weights(all[a]); b++)
            if (may_join_other_weights(all[b]))
                join_if_nearly_always(members, all[a], all[b]);
    return 0;
}

static int add_to_group(struct groups *groups, struct member *member)
{
    struct member *root = root_of(member);
    if (!root->group) {
        if (!(root->group = arena_alloc(&groups->members.arena, sizeof *root->group)))
            return -ENOMEM;
        TRY(VEC_PUSH(&groups->all, root->group));
    }
    struct group *group = member->group = root->group;
    if (!member->bond)
        member->bond = member->part == PART_EVERYTHING ? BOND_EVERYTHING
                       : member->copy                  ? BOND_COPY
                                                       : BOND_ALONE;
    if (member_counts(member) || !member->sample->name.step_folder)
        group->earlier = sets_recent(group->earlier | member->sets);
    group->active |= member->now || member->deleted;
    return VEC_PUSH(&group->members, member);
}

int groups_form(const struct job_facts *facts, size_t extent, struct groups *groups)
{
    pointers_resolve(facts, extent);
    TRY(members_gather(facts, extent, &groups->members));
    struct forming forming = {facts, &groups->members, {0}};
    int result = link_members(&forming);
    map_free(&forming.firsts);
    TRY(result);
    VEC_EACH (member, &groups->members.all)
        TRY(add_to_group(groups, *member));
    EACH_ACT (act, facts, extent) {
        const struct member *member = map_get(&groups->members.by_role, act->name.role.name);
        act->group = act->kind == ACT_DELETED || act->kind == ACT_WIPE ? NULL : member->group;
        if (act->kind == ACT_FOLDER && !act->group->folder) {
            act->group->folder = act;
            act->group->active = true;
        }
    }
    return 0;
}

void groups_free(struct groups *groups)
{
    VEC_EACH (group, &groups->all)
        VEC_FREE(&(*group)->members);
    VEC_FREE(&groups->all);
    members_free(&groups->members);
}

struct digits {
    const char *text;
    int length;
};

/* What stands for the mask in the act's path. Empty unless its role has just one. */
static struct digits masked_number(const struct act *act)
{
    const char *role = act->name.role.name, *mask = strchr(role, '#');
    size_t length = strlen(act->path);
    if (!mask || strchr(mask + 1, '#') || act->name.experiment_folder || length < strlen(role))
        return (struct digits){"", 0};
    return (struct digits){act->path + (mask - role), (int)(length - strlen(role) + 1)};
}

const char *member_file(const struct member *member, struct arena *arena)
{
    if (member->now || !member->last || !strchr(member->role, '#'))
        return member->now ? member->now->path : NULL;
    struct digits own = masked_number(member->last);
    VEC_EACH (other, &member->group->members) {
        if (!own.length || !(*other)->now || !(*other)->last)
            continue;
        struct digits then = masked_number((*other)->last), now = masked_number((*other)->now);
        if (!now.length || then.length != own.length ||
            memcmp(then.text, own.text, own.length) != 0)
            continue;
        const char *path = member->last->path;
        AUTO_FREE char *file = str_format("%.*s%.*s%s", (int)(own.text - path), path, now.length,
                                          now.text, own.text + own.length);
        return file ? arena_text(arena, file) : NULL;
    }
    return NULL;
}
