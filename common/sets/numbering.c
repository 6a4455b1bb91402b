#include "sets/numbering.h"

#include "sets/members.h"
#include "sets/parts.h"

struct folder {
    int64_t number;
    const struct act *first, *last;
    const struct holding *key; /* the last step key in it */
    bool repeats;
};

struct directory_scan {
    VEC(struct folder *) folders;
    struct map by_name, by_role;
    struct arena arena;
    struct folder *current;
    bool at_once, resumed;
};

static void directory_scan_free(struct directory_scan *scanned)
{
    VEC_FREE(&scanned->folders);
    map_free(&scanned->by_name);
    map_free(&scanned->by_role);
    arena_free(&scanned->arena);
}

static int folder_of(struct directory_scan *scanned, const struct act *act, size_t length,
                     struct folder **folder)
{
    const char *name = arena_prefix(&scanned->arena, act->path, length);
    if ((*folder = map_get(&scanned->by_name, name)))
        return 0;
    if (!name || !(*folder = arena_alloc(&scanned->arena, sizeof **folder)))
        return -ENOMEM;
    **folder = (struct folder){strtoll(name, NULL, 10), .first = act};
    TRY(VEC_PUSH(&scanned->folders, *folder));
    return map_put(&scanned->by_name, name, *folder);
}

/* A step may be saved twice, but then it is the same step. A number in a name may count shards, so
 * it takes a word, a step key or a pause to show that it counts epochs. */
static bool comes_again(const struct folder *folder, const struct act *earlier,
                        const struct act *act)
{
    int keys = keys_compare(&earlier->holds, &act->holds);
    bool paused = earlier->process == act->process &&
                  time_span(folder->last->ended, act->began) > PAUSE_OF_WORK;
    return earlier->run == act->run &&
           (keys ? keys == KEYS_DIFFER
                 : str_equal(earlier->path, act->path) || !number_is_unlabelled(act) || paused);
}

static int observe(struct directory_scan *scanned, const struct act *act, size_t length)
{
    struct folder *folder;
    struct act inner = *act;
    TRY(folder_of(scanned, act, length, &folder));
    TRY(naming_of(act->path, false, true, &scanned->arena, &inner.name));
    const struct act *earlier = map_get(&scanned->by_role, inner.name.role.name);
    folder->repeats |= earlier && comes_again(folder, earlier, &inner);
    scanned->at_once |=
        folder->last && scanned->current != folder && !act->ranked && part_of(act) != PART_SHARD &&
        folder->last->process == act->process && scanned->current->last->process != act->process &&
        str_equal(strchr(scanned->current->first->path, '/'), strchr(folder->first->path, '/'));
    folder->last = act;
    folder->key = keys_compare(&act->holds, &act->holds) ? &act->holds : folder->key;
    scanned->current = folder;
    return map_put(&scanned->by_role, inner.name.role.name, (void *)act);
}

static int by_number(const void *left, const void *right)
{
    const struct folder *a = *(struct folder *const *)left, *b = *(struct folder *const *)right;
    return (a->number > b->number) - (a->number < b->number);
}

/* 1 if the steps rise from one to the other, -1 if they do not, and 0 if that is unknown. Many
 * steps lie within one epoch, though hardly two that follow each other. */
static int trend(const struct folder *a, const struct folder *b)
{
    if (!a->key || !b->key)
        return 0;
    if (!isnan(a->key->step) && !isnan(b->key->step))
        return b->key->step > a->key->step ? 1 : -1;
    if (b->key->epoch == a->key->epoch)
        return b->number - 1 == a->number ? -1 : 0;
    return b->key->epoch > a->key->epoch ? 1 : b->key->epoch < a->key->epoch ? -1 : 0;
}

static enum numbering conclude(const struct directory_scan *scanned)
{
    size_t repeating = 0, rising = 0, falling = 0, count = scanned->folders.count;
    bool own_launches = count > 1 && !scanned->resumed;
    struct folder **folders = scanned->folders.items;
    for (size_t i = 0; i < count; i++) {
        int direction = i ? trend(folders[i - 1], folders[i]) : 0;
        repeating += folders[i]->repeats;
        rising += direction > 0;
        falling += direction < 0;
        own_launches &= folders[i]->first->run && folders[i]->first->run == folders[i]->last->run &&
                        (!i || folders[i]->first->run != folders[i - 1]->first->run);
    }
    /* Of a long series of steps, the last is often saved once more at the end. */
    if (repeating > 1 || (count && folders[0]->repeats))
        return NUMBERS_REPEAT;
    if (scanned->at_once)
        return NUMBERS_AT_ONCE;
    if (falling && falling >= rising)
        return NUMBERS_DO_NOT_RISE;
    return own_launches && !rising ? NUMBERS_LAUNCHED : NUMBERS_ARE_STEPS;
}

int numbering_judge(const struct act *list, size_t count, bool marked, enum numbering *numbering)
{
    CLEANUP(directory_scan_free) struct directory_scan scanned = {0};
    for (const struct act *act = list; act < list + count; act++) {
        size_t length = numbered_folder_of(act->path, false);
        scanned.resumed |= length && act->kind == ACT_READ;
        if (length && act->kind == ACT_SAVED && act_is_major(act) &&
            !(act->flags & (EVENT_CONTINUES | EVENT_APPENDED)))
            TRY(observe(&scanned, act, length));
    }
    VEC_SORT(&scanned.folders, by_number);
    *numbering = marked ? NUMBERS_MARKED : conclude(&scanned);
    return 0;
}
