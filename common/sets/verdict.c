#include "sets/verdict.h"

#include "sets/rotation.h"
#include "store/folder_names.h"
#include "store/word_lists.h"
#include "sys/path.h"

/* What scheduling adds to any time, and how coarsely signs of life are taken. */
#define SLACK (200 * MILLISECOND)

struct evidence {
    const struct job_facts *facts;
    size_t extent;
    struct groups *groups;
    struct group *group;
    struct ending ending;
    struct layout layout;
    int64_t silence; /* from the set's last act to the ending */
    unsigned earlier;
    bool saved, weights_saved, state_saved, everything_saved;
    bool fresh; /* its names are fixed, and it replaced none: no stale file can be mixed in */
};

int64_t member_allowance(const struct member *member)
{
    return 2 * (member ? member->lag : 0) + SLACK;
}

static unsigned times_had(const struct member *member)
{
    return sets_count(member->sets & member->group->earlier);
}

/* Under a fixed name, a stale file with the same bytes is as good as a new one. */
static bool is_constant(const struct member *member)
{
    return !act_is_numbered(member->sample) && member->last->content && !member->varies &&
           sets_count(member->sets) > 1 && !part_is_state(member->part);
}

enum need member_need(const struct member *member, const struct layout *layout)
{
    unsigned had = times_had(member), of = sets_count(member->group->earlier);
    if (member->bond == BOND_DECLARED)
        return NEED_DECLARED;
    if (member->group->members.count == 1)
        return NEED_NONE;
    if (member == layout->marker)
        return NEED_LAYOUT;
    if (!member_counts(member) || member->bond == BOND_POINTER || !is_nearly_all(had, of) ||
        is_constant(member))
        return NEED_NONE;
    return had == of && part_is_state(member->part) ? NEED_STATE : NEED_HABIT;
}

/* model-00002-of-00002 is not missing from a model that is now cut in three. */
static bool was_cut_otherwise(const struct group *group, const struct member *shard)
{
    const char *total = strstr(path_base(shard->role), "-of-");
    for (size_t i = 0; total && i < group->members.count; i++) {
        const struct member *other = group->members.items[i];
        if (other->now && roles_are_siblings(other->role, shard->role))
            return !str_ends(other->role, total);
    }
    return false;
}

/* Whether, in the last set that had both, `member` was done before `other` was begun. With
 * `in_turn`, by one process. */
static bool used_to_precede(const struct evidence *evidence, const struct member *member,
                            const struct member *other, bool in_turn)
{
    uint64_t both = member->sets & other->sets;
    const struct earlier_set *set = both ? &evidence->facts->past[__builtin_ctzll(both)] : NULL;
    const struct act *first = earlier_set_find(set, member->role),
                     *second = earlier_set_find(set, other->role);
    return first && second && first < second &&
           (!in_turn || (first->process == second->process && first->ended <= second->began));
}

/* The file that seems to be missing is of the very step that the rest have just reached. */
static bool is_up_to_date(const struct group *group, const struct member *member)
{
    VEC_EACH (other, &group->members)
        if (!act_is_numbered(member->sample) && member_is_saved(*other) && (*other)->last &&
            keys_compare(&(*other)->now->holds, &(*other)->last->holds) == KEYS_DIFFER)
            return !member->keyed_like_rest &&
                   keys_compare(&(*other)->now->holds, &member->last->holds) == KEYS_AGREE;
    return false;
}

/* A layout's last file vouches for all that used to come before it in its folder. One that each
 * rank writes for itself vouches for nothing. */
static bool is_vouched_for(const struct evidence *evidence, const struct member *member)
{
    const struct member *marker = evidence->layout.marker;
    return evidence->layout.satisfied && !strpbrk(path_base(marker->role), "0123456789") &&
           path_same_folder(marker->role, member->role) &&
           used_to_precede(evidence, member, marker, false);
}

static bool is_missing(const struct evidence *evidence, const struct member *member)
{
    return evidence->saved && !member->now && !evidence->fresh &&
           member_need(member, &evidence->layout) != NEED_NONE && member->last &&
           !is_vouched_for(evidence, member) && !was_cut_otherwise(evidence->group, member) &&
           !is_up_to_date(evidence->group, member);
}

static bool name_as_lacking(struct evidence *evidence, const struct member *member)
{
    struct reason *reason = &evidence->group->reason;
    reason->lacks = member->role;
    reason->file = member_file(member, &evidence->groups->members.arena);
    reason->had = times_had(member);
    reason->of = evidence->earlier;
    return true;
}

/* Names the first missing member that `test` accepts; with no test, any. */
static bool lacks(struct evidence *evidence,
                  bool (*test)(const struct evidence *evidence, const struct member *member))
{
    VEC_EACH (member, &evidence->group->members)
        if (is_missing(evidence, *member) && (!test || test(evidence, *member)))
            return name_as_lacking(evidence, *member);
    return false;
}

/* The rows. Each says whether it fits, and names what is lacking. */

/* An exception inside json.dump() closes the file as if it were done. */
static bool was_cut_by_the_end(const struct evidence *evidence, const struct member *member)
{
    const struct act *act = member->now;
    return act->kind == ACT_SAVED && act->holds.json_ends_early && str_ends(act->path, ".json") &&
           evidence->ending.kind >= ENDING_STOPPED && member->last &&
           member->last->content != act->content;
}

static bool has_failed_member(struct evidence *evidence)
{
    VEC_EACH (each, &evidence->group->members) {
        const struct member *member = *each;
        if (!member->now ||
            (member->now->kind != ACT_FAILED && !was_cut_by_the_end(evidence, member)))
            continue;
        /* An extra that the checkpoint has mostly done without is none of its members. */
        bool rare = 2 * times_had(member) < evidence->earlier ||
                    (!member->sets && member->minor && !member->sample->name.step_folder);
        bool extra = !member_counts(member) ||
                     (rare && !part_is_state(member->part) && member->bond != BOND_DECLARED);
        if (!extra || !evidence->saved)
            return name_as_lacking(evidence, member);
    }
    return false;
}

static bool holds_everything(struct evidence *evidence)
{
    if (!evidence->everything_saved)
        return false;
    if (!has_failed_member(evidence) && evidence->ending.kind != ENDING_WENT_ON)
        lacks(evidence, NULL);
    return true;
}

static bool ended_well(struct evidence *evidence)
{
    if (evidence->ending.kind == ENDING_EXITED)
        lacks(evidence, NULL);
    return evidence->ending.kind <= ENDING_EXITED;
}

static bool is_declared(const struct evidence *evidence, const struct member *member)
{
    return member->bond == BOND_DECLARED && times_had(member) == evidence->earlier;
}

static bool lacks_declared(struct evidence *evidence)
{
    bool declared = false;
    VEC_EACH (member, &evidence->group->members)
        declared |= (*member)->bond == BOND_DECLARED && member_is_saved(*member);
    char glob[256];
    for (const char *list = evidence->facts->declared;
         declared && list_next(&list, glob, sizeof glob);) {
        bool found = false;
        VEC_EACH (member, &evidence->groups->members.all)
            found |= member_is_saved(*member) && globs_match(glob, (*member)->now->path);
        if (!found) {
            const char *kept = arena_text(&evidence->groups->members.arena, glob);
            evidence->group->reason.lacks = kept ? kept : evidence->facts->declared;
            return true;
        }
    }
    return declared && lacks(evidence, is_declared);
}

static bool is_needed_weights(const struct evidence *evidence, const struct member *member)
{
    return member_may_be_weights(member) && times_had(member) == evidence->earlier &&
           !evidence->weights_saved;
}

/* A program renames a folder when it is done with it. Its weights can be missing only by mishap. */
static bool satisfies_layout(struct evidence *evidence)
{
    bool arrived_whole = false;
    VEC_EACH (member, &evidence->group->members)
        arrived_whole |= member_is_saved(*member) && ((*member)->now->flags & EVENT_WHOLE);
    bool fits = (arrived_whole && !lacks(evidence, is_needed_weights)) ||
                (evidence->layout.satisfied && !lacks(evidence, NULL));
    evidence->group->reason = (struct reason){
        .layout = evidence->layout.satisfied ? evidence->layout.framework->name : NULL};
    return fits;
}

static bool lacks_layout(struct evidence *evidence)
{
    const struct layout *layout = &evidence->layout;
    const struct act *folder = evidence->group->folder;
    struct reason *reason = &evidence->group->reason;
    enum folder_class class;
    /* A resume picks even an empty folder. One for samples has no checkpoints in its past. */
    if (folder && !evidence->weights_saved && !evidence->state_saved &&
        (evidence->earlier || (path_step_folder(folder->path + folder->name.experiment_folder +
                                                    (folder->name.experiment_folder > 0),
                                                true, &class) &&
                               class == FOLDER_CHECKPOINT))) {
        *reason = (struct reason){.lacks = folder->path};
        return true;
    }
    if (!layout->framework || layout->satisfied || !evidence->saved ||
        (layout->guessed && (evidence->ending.kind != ENDING_DIED || evidence->silence > SLACK)))
        return false;
    const char *markers = layout->framework->names[TRAIT_MARKER];
    const char *first =
        arena_prefix(&evidence->groups->members.arena, markers, strcspn(markers, " "));
    *reason = (struct reason){.lacks = first ? first : markers, .layout = layout->framework->name};
    return true;
}

/* The optimizer of a model that has a name of its own is not needed unless that model was saved. */
static bool serves_absent_model(const struct group *group, const struct member *state)
{
    const struct name_facts *name = &state->sample->name;
    for (size_t i = 0; name->stem && !name->step_folder && i < group->members.count; i++) {
        const struct member *model = group->members.items[i];
        if (member_may_be_weights(model) && model->sample->name.stem == name->stem)
            return !model->now;
    }
    return false;
}

/* Its writer has gone on to a file that used to come after it, to its rotation, or to another model
 * altogether. So it was left out on purpose, and the end did not cut it off. Shards come in no
 * order. */
static bool was_passed_by(const struct evidence *evidence, const struct member *member)
{
    const struct act *last_own = NULL;
    if (member->part == PART_SHARD)
        return false;
    VEC_EACH (own, &evidence->group->members)
        last_own =
            member_is_saved(*own) && (!last_own || (*own)->now > last_own) ? (*own)->now : last_own;
    for (const struct act *act = last_own;
         member->before_rotation && act && act < evidence->facts->acts + evidence->extent; act++)
        if (act->in_set && act->kind == ACT_DELETED && act->process == last_own->process)
            return true;
    VEC_EACH (each, &evidence->groups->members.all) {
        const struct member *other = *each;
        if (!other->now)
            continue;
        if (other->sets
                ? used_to_precede(evidence, member, other, true)
                : last_own && other->now > last_own && other->now->process == last_own->process &&
                      other->group != evidence->group && member_may_be_weights(other) &&
                      time_span(last_own->ended, other->now->began) > PAUSE_OF_WORK)
            return true;
    }
    return false;
}

/* State without its weights is as useless as the reverse. */
static bool is_needed_state(const struct evidence *evidence, const struct member *member)
{
    if (times_had(member) < evidence->earlier || was_passed_by(evidence, member))
        return false;
    return part_is_state(member->part)
               ? member->part == PART_SHARD || !serves_absent_model(evidence->group, member)
               : member_may_be_weights(member) && evidence->state_saved && !evidence->weights_saved;
}

static bool lacks_state(struct evidence *evidence)
{
    return lacks(evidence, is_needed_state);
}

static bool deleted_first(struct evidence *evidence)
{
    const struct member *member = rotation_left_without(evidence->groups, evidence->group);
    return member && (member->bond == BOND_POINTER || !was_passed_by(evidence, member)) &&
           (member->deleted_first || member->bond == BOND_POINTER || evidence->saved ||
            evidence->silence <= SLACK) &&
           name_as_lacking(evidence, member);
}

static bool key_is_stale(const struct evidence *evidence, const struct member *member)
{
    if (act_is_numbered(member->sample) || !member->keyed_like_rest)
        return false;
    VEC_EACH (other, &evidence->group->members)
        if (member_is_saved(*other) && (*other)->keyed_like_rest &&
            keys_compare(&(*other)->now->holds, &member->last->holds) == KEYS_DIFFER)
            return true;
    return false;
}

/* The weights do not say where training stands, so a resume takes that from this file. */
static bool alone_tells_step(const struct evidence *evidence, const struct member *member)
{
    VEC_EACH (other, &evidence->group->members)
        if (member_is_saved(*other) && keys_compare(&(*other)->now->holds, &(*other)->now->holds))
            return false;
    return member->varies && keys_compare(&member->last->holds, &member->last->holds);
}

/* Weights and a small file beside them are a group of one, but for a kill between the two that
 * leaves the small file telling of another step. */
static bool is_mere_sidecar(const struct evidence *evidence, const struct member *member)
{
    size_t majors = 0;
    for (size_t i = 0; member->minor && i < evidence->group->members.count; i++)
        majors += !evidence->group->members.items[i]->minor;
    return majors == 1 && !member->sample->name.step_folder &&
           (evidence->ending.kind != ENDING_DIED ||
            !(key_is_stale(evidence, member) || alone_tells_step(evidence, member)));
}

static bool was_due(const struct evidence *evidence, const struct member *member)
{
    return evidence->silence <= member_allowance(member) && !is_mere_sidecar(evidence, member) &&
           (evidence->earlier > 1 || key_is_stale(evidence, member)) &&
           !was_passed_by(evidence, member);
}

static bool lacks_in_time(struct evidence *evidence)
{
    return lacks(evidence, was_due);
}

/* Not for weights that have been left out before: those may be the best so far, by another name. */
static bool shows_stale(const struct evidence *evidence, const struct member *member)
{
    return evidence->earlier >= 3 && key_is_stale(evidence, member) &&
           !is_mere_sidecar(evidence, member) &&
           !(member_may_be_weights(member) && times_had(member) < evidence->earlier) &&
           !was_passed_by(evidence, member);
}

static bool keys_disagree(struct evidence *evidence)
{
    return lacks(evidence, shows_stale);
}

static bool anything_else(struct evidence *evidence)
{
    lacks(evidence, NULL);
    return true;
}

/* The first row that fits decides. One that is not broken is doubtful if it lacks something. */
static const struct {
    bool (*fits)(struct evidence *evidence);
    bool broken;
} TABLE[] = {
    /* A file with both weights and optimizer state is never undone. */
    [RULE_HOLDS_EVERYTHING] = {holds_everything, false},
    /* A member's save failed, or was open at the end. */
    [RULE_SAVE_FAILED] = {has_failed_member, true},
    /* The run exited with 0, or went on, or `commit` ran. */
    [RULE_ENDED_WELL] = {ended_well, false},
    /* It lacks a member that the user declared. */
    [RULE_LACKS_DECLARED] = {lacks_declared, true},
    /* It satisfies a known layout. */
    [RULE_LAYOUT_SATISFIED] = {satisfies_layout, false},
    /* It lacks what the recognised layout needs, or training state that every earlier one had. */
    [RULE_LACKS_LAYOUT] = {lacks_layout, true},
    [RULE_LACKS_STATE] = {lacks_state, true},
    /* Rotation deleted the last one, and its successor never came. */
    [RULE_DELETED_FIRST] = {deleted_first, true},
    /* It lacks a file that nearly all earlier ones had, and the run ended within the time in which
     * that file used to come. After only one earlier one, the step keys must disagree too. */
    [RULE_LACKS_IN_TIME] = {lacks_in_time, true},
    /* It lacks a file that nearly all of at least three earlier ones had, and the step keys now
     * disagree. */
    [RULE_KEYS_DISAGREE] = {keys_disagree, true},
    /* Anything else. */
    [RULE_NO_EVIDENCE] = {anything_else, false},
};

static void note_what_was_saved(struct evidence *evidence)
{
    evidence->fresh = true;
    VEC_EACH (each, &evidence->group->members) {
        const struct member *member = *each;
        evidence->fresh &= !(member->deleted && member->deleted->own);
        if (!member_is_saved(member) || !member_counts(member))
            continue;
        evidence->saved = true;
        evidence->weights_saved |= member_may_be_weights(member);
        evidence->state_saved |= part_is_state(member->part) && !member->minor;
        evidence->everything_saved |=
            member->part == PART_EVERYTHING && member->bond != BOND_DECLARED;
        evidence->fresh &= member->now->fresh && !act_is_numbered(member->now);
    }
}

static void judge_group(struct evidence *evidence)
{
    struct reason *reason = &evidence->group->reason;
    enum rule rule = 0;
    note_what_was_saved(evidence);
    while (!TABLE[rule].fits(evidence))
        rule++;
    reason->rule = rule;
    /* What a run that ended well has left is not taken away, unless something comes in its stead.
     */
    bool all_there_is = evidence->ending.kind == ENDING_EXITED && !evidence->earlier &&
                        evidence->saved && evidence->fresh;
    reason->judgement = TABLE[rule].broken && !all_there_is ? JUDGED_BROKEN
                        : reason->lacks                     ? JUDGED_DOUBTFUL
                                                            : JUDGED_WHOLE;
}

int groups_judge(const struct job_facts *facts, size_t extent, struct ending ending,
                 struct groups *groups)
{
    TRY(groups_form(facts, extent, groups));
    rotation_recognise(facts, extent, groups);
    int64_t last = INT64_MIN;
    EACH_ACT (act, facts, extent)
        last = MAX(last, act->ended);
    VEC_EACH (group, &groups->all) {
        (*group)->reason = (struct reason){.rule = RULE_NO_EVIDENCE};
        if ((*group)->active)
            judge_group(&(struct evidence){facts, extent, groups, *group, ending, layout_of(*group),
                                           time_span(last, ending.time),
                                           .earlier = sets_count((*group)->earlier)});
    }
    rotation_follow_broken(facts, extent, groups);
    return 0;
}
