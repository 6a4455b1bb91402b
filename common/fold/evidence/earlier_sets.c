#include "fold/evidence/earlier_sets.h"

#include "fold/evidence/acts.h"

#define SETS_PER_ROLE 8
#define VERSIONS_PER_ROLE 256

/* `by_role` leads from a role to the versions that saved or found it, newest first. */
struct sighting {
    uint32_t version;
    const struct sighting *older;
};

typedef VEC(uint32_t) set_list;

static int index_roles(struct history *history)
{
    for (; history->indexed < history_count(history); history->indexed++) {
        const struct version *version = history_version(history, history->indexed + 1);
        for (size_t i = 0; version && version->kind <= VERSION_ADOPT && i < version->changes.count;
             i++) {
            struct act act;
            TRY(act_of_entry(history, version->changes.items[i], &act));
            const struct sighting *older = map_get(&history->by_role, act.name.role.name);
            if (act.kind != ACT_SAVED || (older && older->version == version->number))
                continue;
            struct sighting *sighting = arena_alloc(&history->arena, sizeof *sighting);
            if (!sighting)
                return -ENOMEM;
            *sighting = (struct sighting){version->number, older};
            TRY(map_put(&history->by_role, act.name.role.name, sighting));
        }
    }
    return 0;
}

static int add_once(set_list *sets, uint32_t last)
{
    VEC_EACH (each, sets)
        if (*each == last)
            return 0;
    return VEC_PUSH(sets, last);
}

struct asking {
    struct history *history;
    uint32_t ranks;
    set_list own, saved, found;
};

static bool is_comparable(const struct asking *asking, const struct version *version)
{
    VEC_EACH (own, &asking->own)
        if (*own == version->number)
            return false;
    return !asking->ranks || !version->ranks || version->ranks == asking->ranks;
}

static int ask_role(struct asking *asking, const char *role)
{
    const struct sighting *sighting = map_get(&asking->history->by_role, role);
    for (size_t taken = 0, seen = 0; sighting && sighting->version > asking->history->last_wipe &&
                                     taken < SETS_PER_ROLE && seen < VERSIONS_PER_ROLE;
         sighting = sighting->older, seen++) {
        const struct version *version = history_version(asking->history, sighting->version);
        if (!is_comparable(asking, version))
            continue;
        taken += version->kind == VERSION_SAVE;
        TRY(add_once(version->kind == VERSION_SAVE ? &asking->saved : &asking->found,
                     version->last));
    }
    return 0;
}

static int newest_first(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a < b) - (a > b);
}

static int by_time(const void *left, const void *right)
{
    const struct act *a = left, *b = right;
    return (a->ended > b->ended) - (a->ended < b->ended);
}

/* A broken group shows no habit. Nor does one doubtful ending, though a second one does. */
static int add_set(struct history *history, uint32_t last, const struct flagged_group **forgiven,
                   struct past *past)
{
    size_t start = past->acts.count, kept = start;
    for (uint32_t number = history_version(history, last)->first; number <= last; number++) {
        const struct version *version = history_version(history, number);
        TRY(version && version->last == last ? acts_of_version(history, version, &past->acts) : 0);
    }
    for (size_t i = start; i < past->acts.count; i++) {
        const struct flagged_group *flagged =
            ((const struct entry *)past->acts.items[i].source)->flagged;
        if (flagged && flagged->reason.judgement == JUDGED_DOUBTFUL && !*forgiven)
            *forgiven = flagged;
        if (!flagged || (flagged->reason.judgement == JUDGED_DOUBTFUL && flagged != *forgiven))
            past->acts.items[kept++] = past->acts.items[i];
    }
    past->acts.count = kept;
    if (kept > start && history_version(history, last)->kind == VERSION_ADOPT)
        qsort(past->acts.items + start, kept - start, sizeof *past->acts.items, by_time);
    if (kept > start)
        past->sets[past->count++].count = kept - start;
    return 0;
}

/* Files that were only found tell what belongs together until a save has shown it. */
static int assemble(struct asking *asking, struct past *past)
{
    set_list *sets = asking->saved.count ? &asking->saved : &asking->found;
    const struct flagged_group *forgiven = NULL;
    VEC_SORT(sets, newest_first);
    for (size_t i = 0; i < sets->count && past->count < PAST_SETS_MAX; i++)
        TRY(add_set(asking->history, sets->items[i], &forgiven, past));
    for (size_t i = 0, start = 0; i < past->count; start += past->sets[i++].count)
        past->sets[i].acts = past->acts.items + start;
    return 0;
}

static void asking_free(struct asking *asking)
{
    VEC_FREE(&asking->own);
    VEC_FREE(&asking->saved);
    VEC_FREE(&asking->found);
}

int past_of_acts(struct history *history, const struct act *list, size_t count, uint32_t ranks,
                 struct past *past)
{
    CLEANUP(asking_free) struct asking asking = {history, .ranks = ranks};
    TRY(index_roles(history));
    for (const struct act *act = list; act < list + count && act->version; act++)
        TRY(add_once(&asking.own, act->version));
    for (const struct act *act = list; act < list + count; act++)
        TRY(ask_role(&asking, act->name.role.name));
    /* A step folder that is still empty has the past of its namesakes' files. */
    for (size_t i = 0;
         count && list->kind == ACT_FOLDER && !asking.saved.count && i < history->by_role.capacity;
         i++) {
        const char *role = history->by_role.slots[i].key;
        TRY(role && str_starts(role, list->name.role.name) ? ask_role(&asking, role) : 0);
    }
    return assemble(&asking, past);
}

int past_of_experiment(struct history *history, uint32_t experiment, struct past *past)
{
    CLEANUP(asking_free) struct asking asking = {.history = history};
    TRY(index_roles(history));
    AUTO_MAP struct map asked = {0};
    for (size_t i = history->tracks.count; i-- > 0 && asking.saved.count < 4 * PAST_SETS_MAX;) {
        const struct track *track = history->tracks.items[i];
        const char *role = track->naming.role.name;
        if (!role || !track->entries.count ||
            (*VEC_LAST(&track->entries))->experiment != experiment || map_get(&asked, role))
            continue;
        TRY(map_put(&asked, role, history));
        TRY(ask_role(&asking, role));
    }
    return assemble(&asking, past);
}

void past_free(struct past *past)
{
    VEC_FREE(&past->acts);
}
