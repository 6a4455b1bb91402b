#include "sets/numbering.h"

#include "sets/members.h"
#include "sets/parts.h"

struct folder {
    int64_t number;
    const struct act *first, *last;
    const struct content_facts *key; /* the last step key in it */
    bool repeats;
};

struct folder_list {
    VEC(struct folder *) folders;
    struct map by_name, by_role;
    struct arena arena;
    struct folder *current;
    bool at_once, resumed;
};

static void folder_list_free(struct folder_list *seen)
{
    VEC_FREE(&seen->folders);
    map_free(&seen->by_name);
    map_free(&seen->by_role);
    arena_free(&seen->arena);
}

static int folder_of(struct folder_list *seen, const struct act *act, size_t length,
                     struct folder **folder)
{
    const char *name = arena_prefix(&seen->arena, act->path, length);
    if ((*folder = map_get(&seen->by_name, name)))
        return 0;
    if (!name || !(*folder = arena_alloc(&seen->arena, sizeof **folder)))
        return -ENOMEM;
    **folder = (struct folder){strtoll(name, NULL, 10), .first = act};
    TRY(VEC_PUSH(&seen->folders, *folder));
    return map_put(&seen->by_name, name, *folder);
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

static int note_save(struct folder_list *seen, const struct act *act, size_t length)
{
    struct folder *folder;
    struct act inner = *act;
    TRY(folder_of(seen, act, length, &folder));
    TRY(name_facts_of(act->path, false, true, &seen->arena, &inner.name));
    const struct act *earlier = map_get(&seen->by_role, inner.name.role.name);
    folder->repeats |= earlier && comes_again(folder, earlier, &inner);
    seen->at_once |=
        folder->last && seen->current != folder && !act->ranked && part_of(act) != PART_SHARD &&
        folder->last->process == act->process && seen->current->last->process != act->process &&
        str_equal(strchr(seen->current->first->path, '/'), strchr(folder->first->path, '/'));
    folder->last = act;
    folder->key = keys_compare(&act->holds, &act->holds) ? &act->holds : folder->key;
    seen->current = folder;
    return map_put(&seen->by_role, inner.name.role.name, (void *)act);
}

static int by_number(const void *left, const void *right)
{
    const struct folder *a = *(struct folder *const *)left, *b = *(struct folder *const *)right;
    return ORDER(a->number, b->number);
}

/* 1 if the steps rise from one to the other, -1 if they do not, and 0 if that is unknown. Many
 * steps lie within one epoch, though hardly two that follow each other. */
static int step_trend(const struct folder *a, const struct folder *b)
{
    if (!a->key || !b->key)
        return 0;
    if (!isnan(a->key->step) && !isnan(b->key->step))
        return b->key->step > a->key->step ? 1 : -1;
    if (b->key->epoch == a->key->epoch)
        return b->number - 1 == a->number ? -1 : 0;
    return b->key->epoch > a->key->epoch ? 1 : b->key->epoch < a->key->epoch ? -1 : 0;
}

static enum numbering numbering_of(const struct folder_list *seen)
{
    size_t repeating = 0, rising = 0, falling = 0, count = seen->folders.count;
    bool own_launches = count > 1 && !seen->resumed;
    struct folder **folders = seen->folders.items;
    for (size_t i = 0; i < count; i++) {
        int direction = i ? step_trend(folders[i - 1], folders[i]) : 0;
        repeating += folders[i]->repeats;
        rising += direction > 0;
        falling += direction < 0;
        own_launches &= folders[i]->first->run && folders[i]->first->run == folders[i]->last->run &&
                        (!i || folders[i]->first->run != folders[i - 1]->first->run);
    }
    /* Of a long series of steps, the last is often saved once more at the end. */
    if (repeating > 1 || (count && folders[0]->repeats))
        return NUMBERS_REPEAT;
    if (seen->at_once)
        return NUMBERS_AT_ONCE;
    if (falling && falling >= rising)
        return NUMBERS_DO_NOT_RISE;
    return own_launches && !rising ? NUMBERS_LAUNCHED : NUMBERS_ARE_STEPS;
}

int numbering_judge(const struct act *list, size_t count, bool marked, enum numbering *numbering)
{
    CLEANUP(folder_list_free) struct folder_list seen = {0};
    for (const struct act *act = list; act < list + count; act++) {
        size_t length = numbered_folder_of(act->path, false);
        seen.resumed |= length && act->kind == ACT_READ;
        if (length && act->kind == ACT_SAVED && act_is_major(act) &&
            !(act->flags & (EVENT_CONTINUES | EVENT_APPENDED)))
            TRY(note_save(&seen, act, length));
    }
    VEC_SORT(&seen.folders, by_number);
    *numbering = marked ? NUMBERS_MARKED : numbering_of(&seen);
    return 0;
}
