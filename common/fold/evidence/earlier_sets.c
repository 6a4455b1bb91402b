#include "fold/evidence/earlier_sets.h"

#include "fold/evidence/acts.h"

#define SETS_PER_ROLE 8
#define VERSIONS_PER_ROLE 256

/* `by_role` leads from a role to the versions that saved or found it, newest first. */
struct role_use {
    uint32_t version;
    const struct role_use *older;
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
            const struct role_use *older = map_get(&history->by_role, act.name.role.name);
            if (act.kind != ACT_SAVED || (older && older->version == version->number))
                continue;
            struct role_use *role_use = arena_alloc(&history->arena, sizeof *role_use);
            if (!role_use)
                return -ENOMEM;
            *role_use = (struct role_use){version->number, older};
            TRY(map_put(&history->by_role, act.name.role.name, role_use));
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

struct set_search {
    struct history *history;
    uint32_t ranks;
    set_list own, saved, found;
};

static bool is_comparable(const struct set_search *set_search, const struct version *version)
{
    VEC_EACH (own, &set_search->own)
        if (*own == version->number)
            return false;
    return !set_search->ranks || !version->ranks || version->ranks == set_search->ranks;
}

static int find_sets_with_role(struct set_search *set_search, const char *role)
{
    const struct role_use *role_use = map_get(&set_search->history->by_role, role);
    for (size_t taken = 0, seen = 0;
         role_use && role_use->version >= set_search->history->last_wipe && taken < SETS_PER_ROLE &&
         seen < VERSIONS_PER_ROLE;
         role_use = role_use->older, seen++) {
        const struct version *version = history_version(set_search->history, role_use->version);
        if (!is_comparable(set_search, version))
            continue;
        taken += version->kind == VERSION_SAVE;
        TRY(add_once(version->kind == VERSION_SAVE ? &set_search->saved : &set_search->found,
                     version->last));
    }
    return 0;
}

static int newest_first(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return ORDER(b, a);
}

static int by_time(const void *left, const void *right)
{
    const struct act *a = left, *b = right;
    return ORDER(a->ended, b->ended);
}

/* A broken group shows no habit. Nor does one doubtful ending, though a second one does. */
static int add_set(struct history *history, uint32_t last, const struct flagged_group **forgiven,
                   struct earlier_sets *past)
{
    size_t start = past->acts.count, kept = start;
    for (uint32_t number = history_version(history, last)->first; number <= last; number++) {
        const struct version *version = history_version(history, number);
        if (version && version->last == last)
            TRY(acts_of_version(history, version, &past->acts));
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
static int gather_found_sets(struct set_search *set_search, struct earlier_sets *past)
{
    set_list *sets = set_search->saved.count ? &set_search->saved : &set_search->found;
    const struct flagged_group *forgiven = NULL;
    VEC_SORT(sets, newest_first);
    for (size_t i = 0; i < sets->count && past->count < EARLIER_SETS_MAX; i++)
        TRY(add_set(set_search->history, sets->items[i], &forgiven, past));
    for (size_t i = 0, start = 0; i < past->count; start += past->sets[i++].count)
        past->sets[i].acts = past->acts.items + start;
    return 0;
}

static void set_search_free(struct set_search *set_search)
{
    VEC_FREE(&set_search->own);
    VEC_FREE(&set_search->saved);
    VEC_FREE(&set_search->found);
}

int earlier_sets_of_acts(struct history *history, const struct act *list, size_t count,
                         uint32_t ranks, struct earlier_sets *past)
{
    CLEANUP(set_search_free) struct set_search set_search = {history, .ranks = ranks};
    TRY(index_roles(history));
    for (const struct act *act = list; act < list + count && act->version; act++)
        TRY(add_once(&set_search.own, act->version));
    for (const struct act *act = list; act < list + count; act++)
        TRY(find_sets_with_role(&set_search, act->name.role.name));
    /* A step folder that is still empty has the past of its namesakes' files. */
    for (size_t i = 0; count && list->kind == ACT_FOLDER && !set_search.saved.count &&
                       i < history->by_role.capacity;
         i++) {
        const char *role = history->by_role.slots[i].key;
        if (role && str_starts(role, list->name.role.name))
            TRY(find_sets_with_role(&set_search, role));
    }
    return gather_found_sets(&set_search, past);
}

int earlier_sets_of_experiment(struct history *history, uint32_t experiment,
                               struct earlier_sets *past)
{
    CLEANUP(set_search_free) struct set_search set_search = {.history = history};
    TRY(index_roles(history));
    AUTO_MAP struct map asked = {0};
    for (size_t i = history->tracks.count;
         i-- > 0 && set_search.saved.count < 4 * EARLIER_SETS_MAX;) {
        const struct track *track = history->tracks.items[i];
        const char *role = track->naming.role.name;
        if (!role || !track->entries.count ||
            (*VEC_LAST(&track->entries))->experiment != experiment || map_get(&asked, role))
            continue;
        TRY(map_put(&asked, role, history));
        TRY(find_sets_with_role(&set_search, role));
    }
    return gather_found_sets(&set_search, past);
}

void earlier_sets_free(struct earlier_sets *past)
{
    VEC_FREE(&past->acts);
}
