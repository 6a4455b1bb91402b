#include "sets/members.h"

#include "sets/parts.h"

#define SETS_ASKED 8
#define COPIES_COMPARED 16

const struct act *earlier_set_find(const struct earlier_set *set, const char *role)
{
    for (size_t i = 0; set && i < set->count; i++)
        if (set->acts[i].kind == ACT_SAVED && str_equal(set->acts[i].name.role.name, role))
            return &set->acts[i];
    return NULL;
}

uint64_t sets_recent(uint64_t sets)
{
    uint64_t older = sets;
    for (int i = 0; i < SETS_ASKED; i++)
        older &= older - 1;
    return sets & ~older;
}

int keys_compare(const struct content_facts *a, const struct content_facts *b)
{
    bool steps = !isnan(a->step) && !isnan(b->step), epochs = !isnan(a->epoch) && !isnan(b->epoch);
    if (steps || epochs)
        return (steps ? a->step == b->step : a->epoch == b->epoch) ? KEYS_AGREE : KEYS_DIFFER;
    /* A bare number does not say which of the two it is. */
    double first = isnan(a->step) ? a->epoch : a->step,
           second = isnan(b->step) ? b->epoch : b->step;
    return isnan(first) || isnan(second) ? 0 : first == second ? KEYS_AGREE : KEYS_DIFFER;
}

static struct member *member_for(struct members *members, const struct act *act)
{
    struct member *member = map_get(&members->by_role, act->name.role.name);
    if (!member) {
        if (!(member = arena_alloc(&members->arena, sizeof *member)))
            return NULL;
        *member = (struct member){act->name.role.name, act, act->name.part,
                                  .minor = act->flags & EVENT_MINOR, .parent = member};
        if (VEC_PUSH(&members->all, member) < 0 ||
            map_put(&members->by_role, member->role, member) < 0)
            return NULL;
    }
    return member;
}

/* A file that failed or was deleted holds nothing, so the newest whole one speaks for the role. */
static void note_content_facts(struct member *member, const struct act *act)
{
    if (!member->last && !(member_is_saved(member) && member->now != act)) {
        member->part = part_of(act);
        member->minor = act->flags & EVENT_MINOR;
    } else if (part_of(act) == PART_POINTER) {
        member->part = PART_POINTER;
    }
}

static bool is_weights_or_state(const struct act *act)
{
    enum file_part part = part_of(act);
    return part != PART_OTHER && part != PART_OUTPUT && part != PART_POINTER;
}

/* What both the set at hand and an earlier one show. */
static void note_order(struct members *members, const struct act *list, size_t count, bool past)
{
    const struct act *end = list + count, *core_end = list, *before = NULL;
    for (const struct act *act = list; act < end; act++)
        if ((past || act->in_set) && act->kind <= ACT_FAILED &&
            (is_weights_or_state(act) || (core_end == list && act_is_major(act))))
            core_end = act + 1;
    bool paused = false;
    for (const struct act *act = list; act < end; act++) {
        if (!past && !act->in_set)
            continue;
        paused |= core_end > list && act >= core_end && before &&
                  time_span(before->ended, act->began) > PAUSE_OF_WORK;
        before = act;
        if (act->kind > ACT_FAILED)
            continue;
        struct member *member = map_get(&members->by_role, act->name.role.name);
        member->prompt |= !paused;
        for (const struct act *other = list; other < MIN(act, list + COPIES_COMPARED); other++)
            member->copy |= act->content && other->content == act->content &&
                            !str_equal(other->path, act->path);
    }
}

static int add_present(const struct job_facts *facts, size_t extent, struct members *members)
{
    EACH_ACT (act, facts, extent) {
        struct member *member = member_for(members, act);
        if (!member)
            return -ENOMEM;
        if (act->kind <= ACT_FAILED)
            member->sample = member->now = act;
        if (act->kind == ACT_SAVED)
            note_content_facts(member, act);
    }
    note_order(members, facts->acts, extent, false);
    return 0;
}

static void note_rotation(const struct earlier_set *set, unsigned index, struct members *members)
{
    const struct act *end = set->acts + set->count, *first_save = end, *first_deletion = end;
    for (const struct act *act = end; act-- > set->acts;)
        *(act->kind == ACT_SAVED ? &first_save : &first_deletion) = act;
    for (const struct act *act = first_deletion; act < end; act++) {
        struct member *member = map_get(&members->by_role, act->name.role.name);
        if (act->kind != ACT_DELETED || !(member->sets >> index & 1))
            continue;
        member->deleted_first |= act < first_save;
        member->before_rotation |= member->last >= set->acts && member->last < first_deletion;
    }
}

static int add_past(const struct earlier_set *set, unsigned index, struct members *members)
{
    struct member *first_keyed = NULL;
    const struct content_facts *first_key = NULL;
    for (const struct act *act = set->acts; act < set->acts + set->count; act++) {
        struct member *member = member_for(members, act);
        if (!member)
            return -ENOMEM;
        uint64_t bit = (uint64_t)1 << index;
        if (act->kind != ACT_SAVED)
            continue;
        note_content_facts(member, act);
        member->varies |= member->last && member->last->content != act->content;
        member->last = member->sets & ~bit ? member->last : act;
        member->sets |= bit;
        if (act > set->acts)
            member->lag = MAX(member->lag, time_span(act[-1].ended, act->ended));
        if (first_key && keys_compare(first_key, &act->holds) == KEYS_AGREE)
            member->keyed_like_rest = first_keyed->keyed_like_rest = true;
        if (!first_key && keys_compare(&act->holds, &act->holds)) {
            first_key = &act->holds;
            first_keyed = member;
        }
    }
    note_rotation(set, index, members);
    note_order(members, set->acts, set->count, true);
    return 0;
}

int members_gather(const struct job_facts *facts, size_t extent, struct members *members)
{
    TRY(add_present(facts, extent, members));
    for (size_t i = 0; i < MIN(facts->past_count, EARLIER_SETS_MAX); i++)
        TRY(add_past(&facts->past[i], i, members));
    EACH_ACT (act, facts, extent) {
        struct member *member = map_get(&members->by_role, act->name.role.name);
        if (act->kind == ACT_DELETED && member->last && str_equal(member->last->path, act->path))
            member->deleted = act;
    }
    return 0;
}

void members_free(struct members *members)
{
    VEC_FREE(&members->all);
    map_free(&members->by_role);
    arena_free(&members->arena);
}
