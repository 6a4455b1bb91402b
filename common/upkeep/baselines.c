#include "upkeep/baselines.h"

#include "fold/evidence/experiment_index.h"
#include "fold/evidence/saved_contents.h"
#include "ledger/dropped_state.h"

static int note_names(const struct source *source, const struct contents *contents, void *context)
{
    (void)source;
    VEC_EACH (tensor, &contents->tensors)
        TRY(strings_add(context, tensor->name));
    return 0;
}

struct tensor_past tensor_past_of(struct history *history, const struct entry *entry)
{
    const struct entry *earlier = experiment_previous_of_role(history, entry);
    struct tensor_past past = {history, entry, .role_is_new = !earlier};
    if (earlier && (entry_lacks_optimizer(earlier) || !entry_lacks_optimizer(entry)))
        saved_contents_examine(history, earlier->track->path, earlier, note_names, &past.names);
    return past;
}

void tensor_past_free(struct tensor_past *past)
{
    strings_free(&past->names);
    strings_free(&past->elsewhere);
}

static char *key_of(struct history *history, const struct entry *entry, const char *name)
{
    return str_format("%s:%s", track_role(history, entry->track)->name, name);
}

/* NULL if there is none. */
static const uint64_t *find_count(const baselines *pending, const struct history *history,
                                  bool of_nans, const char *key)
{
    for (size_t i = pending->count; i-- > 0;)
        if (pending->items[i].of_nans == of_nans && str_equal(pending->items[i].key, key))
            return &pending->items[i].count;
    return map_get(of_nans ? &history->nans : &history->infinities, key);
}

static int add_pending(baselines *pending, struct baseline baseline)
{
    AUTO_FREE char *key = baseline.key = strdup(baseline.key);
    TRY(key ? VEC_PUSH(pending, baseline) : -ENOMEM);
    key = NULL;
    return 0;
}

/* A model under a new name is still the model of the version before. Returns whether that had the
 * tensor, and `*count` is then what it was allowed there. */
static bool was_saved_elsewhere(const baselines *pending, struct tensor_past *past,
                                const char *name, uint64_t *count)
{
    struct history *history = past->history;
    const struct version *now = history_version(history, past->entry->version);
    const struct version *before = experiment_last_complete(history, now->experiment, now->number);
    before = before ? before : history_version(history, now->number - 1);
    bool looked = TAKE(past->looked_elsewhere, true);
    for (size_t i = 0; before && i < before->changes.count; i++) {
        const struct entry *entry = before->changes.items[i];
        if (!entry_is_checkpoint(entry))
            continue;
        if (!looked)
            saved_contents_examine(history, entry->track->path, entry, note_names,
                                   &past->elsewhere);
        AUTO_FREE char *key = key_of(history, entry, name);
        const uint64_t *known = key ? find_count(pending, history, true, key) : NULL;
        *count = known ? MAX(*count, *known) : *count;
    }
    return strings_have(&past->elsewhere, name);
}

/* Only a count above 0 is ever recorded first, so a tensor without one had none if it was there
 * before, and is new if it was not. */
static int allow_count(baselines *pending, struct tensor_past *past, const char *name,
                       struct baseline found, uint64_t *allowed)
{
    const uint64_t *known = find_count(pending, past->history, found.of_nans, found.key);
    *allowed = known ? *known : 0;
    if (known)
        return found.of_nans && found.count < *allowed ? add_pending(pending, found) : 0;
    bool afresh = found.of_nans && past->starts_over;
    if (!found.count || (!afresh && strings_have(&past->names, name)))
        return 0;
    found.first = afresh || !found.of_nans || !past->role_is_new ||
                  !was_saved_elsewhere(pending, past, name, allowed);
    *allowed = found.first ? found.count : *allowed;
    return found.count <= *allowed ? add_pending(pending, found) : 0;
}

int baselines_allow(baselines *pending, struct tensor_past *past, const char *name,
                    struct non_finite_counts found, struct non_finite_counts *allowed)
{
    *allowed = (struct non_finite_counts){0};
    if (!found.nan && !found.inf && !pending->count && !past->history->nans.count)
        return 0;
    AUTO_FREE char *key = key_of(past->history, past->entry, name);
    if (!key)
        return -ENOMEM;
    TRY(allow_count(pending, past, name, (struct baseline){key, .count = found.inf},
                    &allowed->inf));
    return allow_count(pending, past, name, (struct baseline){key, found.nan, .of_nans = true},
                       &allowed->nan);
}

bool baselines_raise_nans(const baselines *pending, size_t from)
{
    for (size_t i = from; i < pending->count; i++)
        if (pending->items[i].of_nans && pending->items[i].first)
            return true;
    return false;
}

void baselines_withdraw_nans(baselines *pending, size_t from)
{
    size_t kept = from;
    for (size_t i = from; i < pending->count; i++)
        if (pending->items[i].of_nans)
            free(pending->items[i].key);
        else
            pending->items[kept++] = pending->items[i];
    pending->count = kept;
}

void baselines_free(baselines *pending)
{
    VEC_EACH (baseline, pending)
        free(baseline->key);
    VEC_FREE(pending);
}
