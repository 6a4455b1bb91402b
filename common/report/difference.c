#include "report/difference.h"

#include "ledger/dropped_state.h"
#include "ledger/tree.h"
#include "report/inspection.h"
#include "sets/weights.h"
#include "sys/notice.h"

static const char *const SIDE_WORDS[SIDES] = {"before", "after"};
const char *const DIFFERENCE_WORDS[] = {
    [CHANGE_ADDED] = "added",     [CHANGE_REMOVED] = "removed", [CHANGE_RESHAPED] = "reshaped",
    [CHANGE_RETYPED] = "retyped", [CHANGE_VALUES] = "changed",  [CHANGE_UNREADABLE] = "unread",
    [CHANGE_NONE] = "unchanged",
};

void difference_free(struct difference *difference)
{
    for (size_t i = 0; i < difference->count; i++) {
        comparison_free(&difference->pairs[i].comparison);
        for (int side = 0; side < SIDES; side++)
            checkpoint_file_free(&difference->pairs[i].files[side]);
    }
    free(difference->pairs);
    for (int i = 0; i < SIDES * SIDES; i++)
        VEC_FREE(&difference->misfits[i / SIDES][i % SIDES]);
}

int difference_make_pairs(struct difference *difference, size_t count, struct buf *why)
{
    if (!(difference->pairs = calloc(count + 1, sizeof *difference->pairs)))
        return problem_with(why, -ENOMEM, "cannot compare");
    difference->count = count;
    return 0;
}

static void unlist_optimizer_state(struct contents *contents)
{
    size_t kept = 0;
    VEC_EACH (tensor, &contents->tensors)
        if (tensor_is_optimizer_state(contents, tensor))
            free(tensor->name);
        else
            contents->tensors.items[kept++] = *tensor;
    contents->tensors.count = kept;
}

static void warn_of_dropped(void)
{
    notice_once("", "optimizer state is not compared where history has dropped it");
}

static int compare_pair(struct file_pair *pair, struct buf *why)
{
    const struct entry *before = pair->files[BEFORE].entry, *after = pair->files[AFTER].entry;
    bool dropped = entry_lacks_optimizer(before) || entry_lacks_optimizer(after);
    for (int side = 0; dropped && side < SIDES; side++) {
        unlist_optimizer_state(&pair->files[side].contents);
        warn_of_dropped();
    }
    const struct checkpoint_file *old = &pair->files[BEFORE], *new = &pair->files[AFTER];
    int result =
        comparison_make((struct comparison_side){old->source, &old->contents},
                        (struct comparison_side){new->source, &new->contents}, &pair->comparison);
    if (result == 0 && dropped)
        result = before && after && hash_equal(before->hash, after->hash);
    else if (result == 0 && old->source->size == new->source->size)
        result = source_starts_with(old->source, new->source);
    pair->same_bytes = result == 1;
    return result < 0
               ? problem_with(why, result, "cannot compare '%s' with '%s'", old->path, new->path)
               : 0;
}

/* A version stands for the newest file of each role: checkpoint-500/model.pt is then compared
 * with checkpoint-600/model.pt. */
struct match {
    const struct entry *entries[SIDES];
};

typedef VEC(struct match) matches;

static int match_side(struct history *history, uint32_t version, int side, struct map *by_role,
                      matches *found)
{
    AUTO_TREE struct tree tree = {0};
    TRY(tree_of(history, version, &tree));
    VEC_EACH (item, &tree.entries) {
        const struct entry *entry = *item;
        if (entry->type != ENTRY_FILE)
            continue;
        const char *role = track_role(history, entry->track)->name;
        struct match *match = map_get(by_role, role);
        if (!match) {
            TRY(VEC_PUSH(found, (struct match){0}));
            TRY(map_put(by_role, role, match = VEC_LAST(found)));
        }
        if (!match->entries[side] || entry->version >= match->entries[side]->version)
            match->entries[side] = entry;
    }
    return 0;
}

static int match_roles(struct history *history, struct version *const versions[SIDES],
                       matches *found)
{
    AUTO_MAP struct map by_role = {0};
    TRY(VEC_RESERVE(found, history->tracks.count)); /* so that no match moves */
    for (int side = 0; side < SIDES; side++)
        TRY(match_side(history, versions[side]->number, side, &by_role, found));
    return 0;
}

static int compare_match(struct history *history, const struct match *match, struct file_pair *pair,
                         struct buf *why)
{
    const struct entry *before = match->entries[BEFORE], *after = match->entries[AFTER];
    if ((before && !entry_stored_content(before)) || (after && !entry_stored_content(after))) {
        pair->files[BEFORE].path = before ? before->track->path : NULL;
        pair->files[AFTER].path = after ? after->track->path : NULL;
        pair->same_bytes = entry_same_content(before, after);
        warn_of_dropped();
        return 0;
    }
    for (int side = 0; side < SIDES; side++)
        if (match->entries[side])
            TRY(checkpoint_file_of_entry(history, match->entries[side], &pair->files[side], why));
    /* A file that was not saved in between is only listed, for the sake of its shapes. */
    pair->same_bytes = match->entries[BEFORE] == match->entries[AFTER];
    if (match->entries[BEFORE] && match->entries[AFTER] && !pair->same_bytes)
        TRY(compare_pair(pair, why));
    for (int side = 0; side < SIDES; side++)
        checkpoint_file_close(&pair->files[side]);
    return 0;
}

static int tensors_of(const struct difference *difference, int side, tensor_list *list)
{
    for (size_t i = 0; i < difference->count; i++)
        VEC_EACH (tensor, &difference->pairs[i].files[side].contents.tensors)
            TRY(VEC_PUSH(list, tensor));
    return 0;
}

/* Each side's optimizer is held to its own parameters, and to those of the other side. */
static int find_misfits(struct difference *difference)
{
    AUTO_VEC tensor_list before = {0};
    AUTO_VEC tensor_list after = {0};
    const tensor_list *sides[SIDES] = {&before, &after};
    TRY(tensors_of(difference, BEFORE, &before));
    TRY(tensors_of(difference, AFTER, &after));
    for (int state = 0; state < SIDES; state++)
        for (int model = 0; model < SIDES; model++)
            TRY(optimizer_fit_check(sides[state], sides[model],
                                    &difference->misfits[state][model]));
    return 0;
}

int difference_of_files(struct difference *difference, struct buf *why)
{
    TRY(compare_pair(difference->pairs, why));
    int result = find_misfits(difference);
    return result < 0 ? problem_with(why, result, "cannot compare") : 0;
}

int difference_of_versions(struct history *history, struct version *const versions[SIDES],
                           struct difference *difference, struct buf *why)
{
    AUTO_VEC matches found = {0};
    int result = match_roles(history, versions, &found);
    if (result == 0) {
        TRY(difference_make_pairs(difference, found.count, why));
        for (size_t i = 0; i < found.count; i++)
            TRY(compare_match(history, &found.items[i], &difference->pairs[i], why));
        result = find_misfits(difference);
    }
    return result < 0 ? problem_with(why, result, "cannot compare") : 0;
}

const char *difference_path(const struct file_pair *pair)
{
    return pair->files[pair->files[AFTER].path ? AFTER : BEFORE].path;
}

enum change_kind difference_kind(const struct file_pair *pair)
{
    if (!pair->files[BEFORE].path)
        return CHANGE_ADDED;
    if (!pair->files[AFTER].path)
        return CHANGE_REMOVED;
    return pair->same_bytes ? CHANGE_NONE : CHANGE_VALUES;
}

static json_t *change_json(const struct file_pair *pair, const struct tensor_change *change)
{
    const struct tensor *tensor = change->after ? change->after : change->before;
    return json_pack("{so so ss so so so}", "file", json_text(difference_path(pair)), "name",
                     json_text(tensor->name), "change", DIFFERENCE_WORDS[change->kind], "relative",
                     json_figure(change->relative), "before",
                     change->before ? inspection_tensor_json(change->before) : json_null(), "after",
                     change->after ? inspection_tensor_json(change->after) : json_null());
}

static void add_pair_json(json_t *report, const struct file_pair *pair)
{
    const struct comparison *comparison = &pair->comparison;
    json_array_append_new(json_object_get(report, "files"),
                          json_pack("{so so ss}", "before", json_text(pair->files[BEFORE].path),
                                    "after", json_text(pair->files[AFTER].path), "change",
                                    DIFFERENCE_WORDS[difference_kind(pair)]));
    VEC_EACH (change, &comparison->changes)
        json_array_append_new(json_object_get(report, "tensors"), change_json(pair, change));
    VEC_EACH (scalar, &comparison->scalars)
        json_array_append_new(json_object_get(report, "scalars"),
                              json_pack("{so so so so}", "file", json_text(difference_path(pair)),
                                        "name", json_text(scalar->name), "before",
                                        json_figure(scalar->before), "after",
                                        json_figure(scalar->after)));
    if (comparison->wrapper)
        json_array_append_new(json_object_get(report, "prefixes"),
                              json_pack("{so ss ss}", "file", json_text(difference_path(pair)),
                                        "prefix", comparison->wrapper, "in",
                                        SIDE_WORDS[comparison->wrapper_is_after]));
}

json_t *difference_json(const struct difference *difference)
{
    json_t *report = json_pack("{s[] s[] s[] s[] s[]}", "files", "tensors", "scalars", "prefixes",
                               "optimizer_misfits");
    for (size_t i = 0; i < difference->count; i++)
        add_pair_json(report, &difference->pairs[i]);
    for (int state = 0; state < SIDES; state++) {
        for (int model = 0; model < SIDES; model++) {
            VEC_EACH (misfit, &difference->misfits[state][model]) {
                json_t *item = inspection_tensor_json(*misfit);
                json_object_set_new(item, "state_in", json_string(SIDE_WORDS[state]));
                json_object_set_new(item, "parameters_in", json_string(SIDE_WORDS[model]));
                json_array_append_new(json_object_get(report, "optimizer_misfits"), item);
            }
        }
    }
    return report;
}
