#include "fusefs/name_index.h"

#include "ledger/refs.h"

double mark_of(const struct version *version, enum mark mark)
{
    return !ref_may_mean(version) ? NAN
           : mark == MARK_EPOCH   ? version->progress.epoch
                                  : version->progress.step;
}

/* The newest version has the name. */
static int add_marks(struct name_index *index, const struct history *history, enum mark mark)
{
    VEC_EACH (version, &history->versions) {
        double value = mark_of(*version, mark);
        if (isnan(value))
            continue;
        const char *name = arena_text(&index->arena, ref_number(value).text);
        TRY(name ? map_put(&index->marks[mark], name, *version) : -ENOMEM);
    }
    return 0;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp((*(const struct track *const *)a)->path, (*(const struct track *const *)b)->path);
}

int name_index_update(struct name_index *index, const struct history *history)
{
    if (index->segments == history->segments.count)
        return 0;
    name_index_free(index);
    TRY(add_marks(index, history, MARK_EPOCH));
    TRY(add_marks(index, history, MARK_STEP));
    VEC_EACH (tag, &history->tags)
        TRY(map_put(&index->tags, tag->name, history_version(history, tag->version)));
    VEC_EACH (track, &history->tracks)
        TRY(VEC_PUSH(&index->tracks, *track));
    VEC_SORT(&index->tracks, compare_paths);
    index->segments = history->segments.count;
    return 0;
}

void name_index_free(struct name_index *index)
{
    map_free(&index->marks[MARK_EPOCH]);
    map_free(&index->marks[MARK_STEP]);
    map_free(&index->tags);
    VEC_FREE(&index->tracks);
    arena_free(&index->arena);
    *index = (struct name_index){0};
}

const struct version *name_index_marked(const struct name_index *index,
                                        const struct history *history, enum mark mark,
                                        const char *name)
{
    double value;
    if (!ref_parse_number(name, &value))
        return NULL;
    struct version *version = map_get(&index->marks[mark], ref_number(value).text);
    if (!version || ref_may_mean(version))
        return version;
    /* On a full disk, a version is pruned without a word in the ledger. */
    AUTO_FREE char *ref = str_format("%s=%s", mark == MARK_EPOCH ? "epoch" : "step", name);
    AUTO_BUF struct buf why = {0};
    return ref && ref_resolve(history, ref, &version, &why) == 0 ? version : NULL;
}

const struct version *name_index_tagged(const struct name_index *index, const char *name)
{
    const struct version *version = map_get(&index->tags, name);
    return version && !version->pruned ? version : NULL;
}

/* A folder's path and one byte more. */
struct bound {
    const char *folder;
    unsigned char next;
};

static int compare_with_bound(const void *track, const void *key)
{
    const struct bound *bound = key;
    const char *path = (*(const struct track *const *)track)->path;
    size_t length = strlen(bound->folder);
    int order = strncmp(path, bound->folder, length);
    return order ? order : ORDER((unsigned char)path[length], bound->next);
}

struct track_range name_index_below(const struct name_index *index, const char *folder)
{
    if (!folder || !index->tracks.count)
        return (struct track_range){index->tracks.items, index->tracks.count};
    struct bound from = {folder, '/'}, to = {folder, '/' + 1};
    size_t first = VEC_COUNT_BEFORE(&index->tracks, &from, compare_with_bound),
           end = VEC_COUNT_BEFORE(&index->tracks, &to, compare_with_bound);
    return (struct track_range){index->tracks.items + first, end - first};
}
