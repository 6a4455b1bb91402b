#include "sets/experiments.h"

#include "sets/parts.h"

#include <stdio.h>

struct key {
    char text[512];
};

/* One process's saves, as the series that it went to in turn. */
struct process_saves {
    VEC(struct visit {
        struct series *series;
        uint32_t version;
        bool repeated;
    })
    visits;
    size_t scanned;
    const struct act *counted; /* its last save with a number */
};

struct deriving {
    struct experiments *experiments;
    const struct act *list, *end;
    struct map by_process;
    VEC(struct process_saves *) processes;
};

static bool has_series(const struct act *act)
{
    return act->name.experiment_folder || act_is_checkpoint(act);
}

static const char *key_of(const struct experiments *experiments, const struct act *act,
                          struct key *key)
{
    const char *role = act->name.role.name;
    if (!act->name.experiment_folder && !act->name.step_folder)
        return map_get(&experiments->slotted, role) ? act->path : role;
    /* Up to the end of the folder that holds the experiment, or else the step. */
    const char *end = strchrnul(act->name.experiment_folder ? role : strchrnul(role, '#'), '/');
    snprintf(key->text, sizeof key->text, "%.*s/",
             (int)((*end ? end : strchrnul(role, '/')) - role), role);
    return key->text;
}

struct series *series_of(const struct experiments *experiments, const struct act *act)
{
    struct key key;
    return has_series(act) ? map_get(&experiments->by_key, key_of(experiments, act, &key)) : NULL;
}

static bool counts_on(const struct content_facts *before, const struct content_facts *after)
{
    return after->step > before->step || after->epoch > before->epoch;
}

/* model_0.pt and model_1.pt are two experiments, not two epochs, if each is saved again and again
 * and the second does not count on from the first. */
static int find_slots(struct deriving *deriving)
{
    AUTO_MAP struct map last_at = {0}, first_repeated = {0};
    for (const struct act *act = deriving->list; act < deriving->end; act++) {
        if (act->kind != ACT_SAVED || !act->process || !act_is_major(act) ||
            !number_is_unlabelled(act))
            continue;
        const char *role = act->name.role.name;
        const struct act *before = map_get(&last_at, act->path),
                         *other = map_get(&first_repeated, role);
        TRY(map_put(&last_at, act->path, (void *)act));
        if (!before || before->process != act->process)
            continue;
        if (!other || str_equal(other->path, act->path))
            TRY(map_put(&first_repeated, role, (void *)act));
        else if (!counts_on(&other->holds, &before->holds))
            TRY(map_put(&deriving->experiments->slotted, role, (void *)act));
    }
    return 0;
}

static int add_series(struct experiments *experiments, const struct act *act)
{
    struct key key;
    struct series *series = series_of(experiments, act);
    if (!series) {
        const char *name = arena_text(&experiments->arena, key_of(experiments, act, &key));
        if (!name || !(series = arena_alloc(&experiments->arena, sizeof *series)))
            return -ENOMEM;
        *series =
            (struct series){name, .tie = act->name.experiment_folder ? TIE_OWN_FOLDER : TIE_FIRST,
                            .parent = series, .experiment_folder = act->name.experiment_folder};
        TRY(VEC_PUSH(&experiments->series, series));
        TRY(map_put(&experiments->by_key, name, series));
    }
    if (!act->process)
        return 0;
    series->repeats |= series->process == act->process && series->last_version != act->version;
    series->process = act->process;
    series->first_version = series->first_version ? series->first_version : act->version;
    series->last_version = act->version;
    return 0;
}

static struct series *root_of(struct series *series)
{
    while (series->parent != series)
        series = series->parent = series->parent->parent;
    return series;
}

static void tie(struct series *series, struct series *other, enum tie why)
{
    if (root_of(series) == root_of(other))
        return;
    root_of(series)->parent = root_of(other);
    struct series *told = series->tied_to ? other : series;
    if (!told->tied_to) {
        told->tie = why;
        told->tied_to = told == series ? other : series;
    }
}

static int saves_of_process(struct deriving *deriving, uint64_t process,
                            struct process_saves **process_saves)
{
    char name[24];
    struct arena *arena = &deriving->experiments->arena;
    snprintf(name, sizeof name, "%llx", (unsigned long long)process);
    if ((*process_saves = map_get(&deriving->by_process, name)))
        return 0;
    const char *kept = arena_text(arena, name);
    if (!kept || !(*process_saves = arena_alloc(arena, sizeof **process_saves)))
        return -ENOMEM;
    TRY(VEC_PUSH(&deriving->processes, *process_saves));
    return map_put(&deriving->by_process, kept, *process_saves);
}

/* A B A ties the two, and so does A A B B A A B B. A A B B A A does not: that is a notebook that
 * has gone back to its first model. A series that never repeats goes with the one before it, unless
 * it comes in a version that begins `anew`. */
static int tie_by_turns(struct process_saves *process_saves, struct series *series,
                        const struct act *act, bool anew)
{
    struct visit *last = process_saves->visits.count ? VEC_LAST(&process_saves->visits) : NULL;
    if (last && last->series == series) {
        last->repeated |= last->version != act->version;
        return 0;
    }
    size_t before = last && series->process == act->process ? series->visit : 0;
    for (size_t i = MAX(before, process_saves->scanned); before && i < process_saves->visits.count;
         i++) {
        const struct visit *between = &process_saves->visits.items[i];
        if ((!between->repeated || between->series->visit_before) && !series->experiment_folder &&
            !between->series->experiment_folder)
            tie(between->series, series, TIE_INTERLEAVED);
    }
    process_saves->scanned = before ? process_saves->visits.count : process_saves->scanned;
    if (last && !anew && !series->repeats && !series->saved && !series->experiment_folder &&
        !last->series->experiment_folder)
        tie(series, last->series, TIE_SAVED_WITH);
    series->visit_before = before;
    series->visit = process_saves->visits.count + 1;
    return VEC_PUSH(&process_saves->visits, (struct visit){series, act->version, false});
}

/* `lead` is the first save of the version. */
static void tie_by_version(const struct deriving *deriving, const struct act *lead,
                           const struct act *act, struct series *series)
{
    struct series *first = series_of(deriving->experiments, lead);
    if (lead->process == act->process) {
        bool both_new =
            first->first_version == act->version && series->first_version == act->version;
        bool only_here = !first->repeats && !first->tied_to && first->last_version == act->version;
        if ((both_new || only_here) && !first->experiment_folder && !series->experiment_folder)
            tie(series, first, TIE_SAVED_WITH);
    } else if (act->ranked || part_of(act) == PART_SHARD) {
        tie(series, first, TIE_RANKS);
    } else if (part_is_state(part_of(act)) || part_is_state(part_of(lead)) ||
               TAKE(series->companion, first) == first) {
        tie(series, first, TIE_CHILDREN);
    }
}

/* Only the first to go on from a finished series continues it. The others, and those that read
 * from one that is still at work, have only started from its weights. */
static void tie_by_reading(const struct deriving *deriving, const struct act *read,
                           struct series *series)
{
    struct series *source = series_of(deriving->experiments, read);
    if (source && !series->saved && !source->resumed_from && !series->experiment_folder &&
        source->last_version < read->version && root_of(source) != root_of(series)) {
        tie(series, source, TIE_RESUMED);
        source->resumed_from = true;
    }
}

/* Whether a series that will repeat begins in the version whose first save is `lead`. */
static bool begins_series(const struct deriving *deriving, const struct act *lead)
{
    for (const struct act *act = lead; act < deriving->end && act->version == lead->version;
         act++) {
        const struct series *series = series_of(deriving->experiments, act);
        if (series && series->repeats && series->first_version == act->version)
            return true;
    }
    return false;
}

/* a-1.pt a-2.pt b-1.pt: the count starts over, so b is another series though it has come once. */
static bool counts_anew(const struct process_saves *process_saves, const struct act *act)
{
    const struct role *role = &act->name.role,
                      *last = process_saves->counted ? &process_saves->counted->name.role : NULL;
    return last && !act->name.copy && role->count != NO_NUMBER && role->count < last->count &&
           (role->step == NO_NUMBER) == (last->step == NO_NUMBER);
}

static int tie_all(struct deriving *deriving)
{
    const struct act *lead = NULL, *reads = deriving->list;
    for (const struct act *act = deriving->list; act < deriving->end; act++) {
        struct series *series = series_of(deriving->experiments, act);
        if (act->kind != ACT_SAVED || !series || !act->process)
            continue;
        for (; reads < act; reads++)
            if (reads->kind == ACT_READ && reads->version == act->version)
                tie_by_reading(deriving, reads, series);
        lead = lead && lead->version == act->version ? lead : act;
        struct process_saves *process_saves;
        TRY(saves_of_process(deriving, act->process, &process_saves));
        TRY(tie_by_turns(process_saves, series, act,
                         act == lead && !series->saved &&
                             (begins_series(deriving, lead) || counts_anew(process_saves, act))));
        if (act->name.role.count != NO_NUMBER && !act->name.copy)
            process_saves->counted = act;
        if (act != lead)
            tie_by_version(deriving, lead, act, series);
        series->process = act->process;
        series->saved = true;
    }
    return 0;
}

static int derive(struct deriving *deriving)
{
    struct experiments *experiments = deriving->experiments;
    TRY(find_slots(deriving));
    for (const struct act *act = deriving->list; act < deriving->end; act++)
        if (act->kind == ACT_SAVED && has_series(act))
            TRY(add_series(experiments, act));
    VEC_EACH (series, &experiments->series)
        (*series)->process = 0;
    TRY(tie_all(deriving));
    for (const struct act *act = deriving->list; act < deriving->end; act++) {
        struct series *series = act->process ? series_of(experiments, act) : NULL;
        if (series && act->kind == ACT_SAVED && !root_of(series)->experiment)
            root_of(series)->experiment = ++experiments->count;
    }
    VEC_EACH (series, &experiments->series)
        (*series)->experiment = root_of(*series)->experiment;
    return 0;
}

int experiments_derive(const struct act *list, size_t count, struct experiments *experiments)
{
    struct deriving deriving = {experiments, list, .end = list + count};
    int result = derive(&deriving);
    VEC_EACH (process_saves, &deriving.processes)
        VEC_FREE(&(*process_saves)->visits);
    VEC_FREE(&deriving.processes);
    map_free(&deriving.by_process);
    return result;
}
