#include "ledger/tree.h"

#include "ledger/dropped_state.h"
#include "sys/path.h"

static int compare_paths(const void *a, const void *b)
{
    return strcmp((*(struct entry *const *)a)->track->path,
                  (*(struct entry *const *)b)->track->path);
}

const char *tree_path(const struct history *history, const struct entry *entry)
{
    return history->scope ? path_below(history->scope, entry->track->path) : entry->track->path;
}

int tree_of(const struct history *history, uint32_t version, struct tree *tree)
{
    *tree = (struct tree){.version = version};
    VEC_EACH (track, &history->tracks) {
        struct entry *entry = track_at(*track, version);
        if (entry && tree_path(history, entry))
            TRY(VEC_PUSH(&tree->entries, entry));
    }
    VEC_SORT(&tree->entries, compare_paths);
    return 0;
}

static int undo_change(struct tree *tree, struct entry *change)
{
    TRY(VEC_RESERVE(&tree->entries, tree->entries.count + 1));
    struct entry **items = tree->entries.items;
    size_t low = VEC_COUNT_BEFORE(&tree->entries, &change, compare_paths);
    size_t is = change->type != ENTRY_GONE,
           was = change->previous && change->previous->type != ENTRY_GONE;
    if (is != was)
        memmove(items + low + was, items + low + is,
                (tree->entries.count - low - is) * sizeof *items);
    tree->entries.count += was - is;
    if (was)
        items[low] = change->previous;
    return 0;
}

int tree_rewind(const struct history *history, struct tree *tree, uint32_t version)
{
    for (; tree->version > version; tree->version--) {
        const struct version *undone = history_version(history, tree->version);
        for (size_t i = 0; undone && i < undone->changes.count; i++)
            if (tree_path(history, undone->changes.items[i]))
                TRY(undo_change(tree, undone->changes.items[i]));
    }
    return 0;
}

void tree_free(struct tree *tree)
{
    VEC_FREE(&tree->entries);
}

void hashes_sort_unique(hashes *list)
{
    size_t kept = 0;
    VEC_SORT(list, hash_compare);
    VEC_EACH (hash, list)
        if (!kept || !hash_equal(list->items[kept - 1], *hash))
            list->items[kept++] = *hash;
    list->count = kept;
}

bool hashes_have(const hashes *sorted, struct hash hash)
{
    return VEC_SEARCH(sorted, &hash, hash_compare);
}

int tree_kept_contents(const struct history *history, hashes *contents)
{
    /* Walking backwards, this is the nearest version from here on that is kept. */
    uint32_t next_kept = UINT32_MAX;
    for (uint32_t number = history_count(history); number; number--) {
        const struct version *version = history_version(history, number);
        if (!version)
            continue;
        next_kept = version->pruned ? next_kept : number;
        VEC_EACH (entry, &version->changes)
            if (entry_stored_content(*entry) &&
                (!(*entry)->next || next_kept < (*entry)->next->version))
                TRY(VEC_PUSH(contents, *entry_stored_content(*entry)));
    }
    hashes_sort_unique(contents);
    return 0;
}

int tree_live_contents(const struct history *history, hashes *contents)
{
    VEC_EACH (track, &history->tracks) {
        const struct entry *entry = track_now(*track);
        if (entry && entry->type == ENTRY_FILE)
            TRY(VEC_PUSH(contents, entry->hash));
    }
    hashes_sort_unique(contents);
    return 0;
}
