#include "formats/tensors/comparison.h"

#include "formats/tensors/elements.h"

#include <math.h>

#define BATCH 8192 /* elements */

/* What DataParallel, torch.compile and FSDP put before a model's names. */
static const char *const wrappers[] = {"module.", "_orig_mod.", "_fsdp_wrapped_module."};

struct entry {
    char *key;
    const struct tensor *tensor;
};

typedef VEC(struct entry) entries;

struct batch {
    struct element_reader reader;
    uint8_t bytes[BATCH * 16];
    double values[BATCH * 2];
};

static void entries_free(entries *list)
{
    VEC_EACH (entry, list)
        free(entry->key);
    VEC_FREE(list);
}

static int compare_entries(const void *a, const void *b)
{
    const struct entry *left = a, *right = b;
    int order = strcmp(left->key, right->key);
    return order ? order : ORDER(left->tensor, right->tensor);
}

static void remove_component(char *name, const char *component)
{
    for (char *at = name; (at = strstr(at, component)); at++) {
        if (at == name || at[-1] == '.') {
            memmove(at, at + strlen(component), strlen(at + strlen(component)) + 1);
            return;
        }
    }
}

/* Sorted by name, less the `wrapper` if there is one. */
static int entries_of(const struct contents *contents, const char *wrapper, entries *list)
{
    TRY(VEC_RESERVE(list, contents->tensors.count));
    VEC_EACH (tensor, &contents->tensors) {
        char *key = strdup(tensor->name);
        if (!key)
            return -ENOMEM;
        if (wrapper)
            remove_component(key, wrapper);
        list->items[list->count++] = (struct entry){key, tensor};
    }
    VEC_SORT(list, compare_entries);
    return 0;
}

/* Pairs the tensors by name. Fewer changes mean more pairs. */
static int pair_by_name(struct comparison_side before, struct comparison_side after,
                        struct comparison *comparison)
{
    CLEANUP(entries_free) entries old = {0};
    CLEANUP(entries_free) entries new = {0};
    const char *wrapper = comparison->wrapper;
    TRY(entries_of(before.contents, comparison->wrapper_is_after ? NULL : wrapper, &old));
    TRY(entries_of(after.contents, comparison->wrapper_is_after ? wrapper : NULL, &new));
    for (size_t i = 0, j = 0; i < old.count || j < new.count;) {
        int order = i == old.count   ? 1
                    : j == new.count ? -1
                                     : strcmp(old.items[i].key, new.items[j].key);
        struct tensor_change change = {.relative = NAN};
        change.before = order <= 0 ? old.items[i++].tensor : NULL;
        change.after = order >= 0 ? new.items[j++].tensor : NULL;
        TRY(VEC_PUSH(&comparison->changes, change));
    }
    return 0;
}

static int pair_with_best_wrapper(struct comparison_side before, struct comparison_side after,
                                  struct comparison *best)
{
    TRY(pair_by_name(before, after, best));
    size_t fewest = MAX(before.contents->tensors.count, after.contents->tensors.count);
    for (size_t i = 0; i < 2 * COUNT_OF(wrappers) && best->changes.count > fewest; i++) {
        struct comparison trial = {.wrapper = wrappers[i / 2], .wrapper_is_after = i % 2};
        int result = pair_by_name(before, after, &trial);
        if (result == 0 && trial.changes.count < best->changes.count)
            trial = TAKE(*best, trial);
        VEC_FREE(&trial.changes);
        TRY(result);
    }
    return 0;
}

struct norms {
    double before, difference; /* squared */
    bool differ;
};

static bool values_differ(double a, double b)
{
    return a != b && !(isnan(a) && isnan(b));
}

static void add_batch(struct batch *old, struct batch *new, size_t count, struct norms *norms)
{
    enum dtype old_type = old->reader.view.dtype, new_type = new->reader.view.dtype;
    norms->differ |=
        old_type != new_type || memcmp(old->bytes, new->bytes, count * dtype_size(old_type)) != 0;
    count *= dtype_values(old_type);
    elements_to_doubles(dtype_component(old_type), old->bytes, count, old->values);
    elements_to_doubles(dtype_component(new_type), new->bytes, count, new->values);
    for (size_t i = 0; i < count; i++) {
        double a = old->values[i], b = new->values[i];
        if (isfinite(a) && isfinite(b)) {
            norms->before += a * a;
            norms->difference += (b - a) * (b - a);
        } else if (values_differ(a, b)) {
            norms->difference = INFINITY;
        }
    }
}

static bool same_counts(const uint64_t *a, const uint64_t *b, unsigned rank)
{
    return memcmp(a, b, rank * sizeof *a) == 0;
}

/* 1 if the bytes differ. */
static int measure_change(struct comparison_side before, struct comparison_side after,
                          struct batch *batches, struct tensor_change *change)
{
    struct tensor old = *change->before, new = *change->after;
    bool opaque = old.dtype == DTYPE_OPAQUE;
    if (opaque != (new.dtype == DTYPE_OPAQUE) ||
        dtype_values(old.dtype) != dtype_values(new.dtype) ||
        dtype_is_complex(old.dtype) != dtype_is_complex(new.dtype))
        return -ENOTSUP;
    if (same_counts(old.stride, new.stride, old.rank)) {
        tensor_sort_axes(&old);
        tensor_sort_axes(&new);
    }
    TRY(elements_open(&batches[0].reader, before.source, &old));
    TRY(elements_open(&batches[1].reader, after.source, &new));
    struct norms norms = {.differ = batches[0].reader.left != batches[1].reader.left};
    while (batches[0].reader.left && !(opaque && norms.differ)) {
        size_t count = MIN(BATCH, batches[0].reader.left);
        TRY(elements_read(&batches[0].reader, batches[0].bytes, count * dtype_size(old.dtype)));
        TRY(elements_read(&batches[1].reader, batches[1].bytes, count * dtype_size(new.dtype)));
        add_batch(&batches[0], &batches[1], count, &norms);
    }
    if (!opaque)
        change->relative = norms.difference ? sqrt(norms.difference / norms.before) : 0;
    return norms.differ;
}

static int classify_change(struct comparison_side before, struct comparison_side after,
                           struct batch *batches, struct tensor_change *change)
{
    const struct tensor *old = change->before, *new = change->after;
    if (!old || !new) {
        change->kind = old ? CHANGE_REMOVED : CHANGE_ADDED;
        return 0;
    }
    if (old->rank != new->rank || !same_counts(old->shape, new->shape, old->rank)) {
        change->kind = CHANGE_RESHAPED;
        return 0;
    }
    int result = measure_change(before, after, batches, change);
    elements_close(&batches[0].reader);
    elements_close(&batches[1].reader);
    change->kind = old->dtype != new->dtype ? CHANGE_RETYPED
                   : result < 0             ? CHANGE_UNREADABLE
                   : result                 ? CHANGE_VALUES
                                            : CHANGE_NONE;
    return result == -ENOTSUP ? 0 : result;
}

static int compare_changes(const void *a, const void *b)
{
    const struct tensor_change *left = a, *right = b;
    if (left->kind != right->kind)
        return left->kind < right->kind ? -1 : 1;
    double first = isnan(left->relative) ? -1 : left->relative;
    double second = isnan(right->relative) ? -1 : right->relative;
    if (first != second)
        return first > second ? -1 : 1;
    /* Then as they lie in the file. */
    const struct tensor *one = left->after ? left->after : left->before;
    const struct tensor *other = right->after ? right->after : right->before;
    return ORDER(one, other);
}

static int compare_scalar_names(const void *a, const void *b)
{
    return strcmp((*(const struct scalar *const *)a)->name,
                  (*(const struct scalar *const *)b)->name);
}

static int compare_scalars(const struct contents *before, const struct contents *after,
                           struct comparison *comparison)
{
    AUTO_VEC VEC(const struct scalar *) sorted = {0};
    VEC_EACH (scalar, &before->scalars)
        TRY(VEC_PUSH(&sorted, scalar));
    VEC_SORT(&sorted, compare_scalar_names);
    VEC_EACH (new, &after->scalars) {
        const struct scalar **old = VEC_SEARCH(&sorted, &new, compare_scalar_names);
        if (old && values_differ((*old)->value, new->value))
            TRY(VEC_PUSH(&comparison->scalars,
                         (struct scalar_change){new->name, (*old)->value, new->value}));
    }
    return 0;
}

void comparison_free(struct comparison *comparison)
{
    VEC_FREE(&comparison->changes);
    VEC_FREE(&comparison->scalars);
}

int comparison_make(struct comparison_side before, struct comparison_side after,
                    struct comparison *comparison)
{
    *comparison = (struct comparison){0};
    TRY(pair_with_best_wrapper(before, after, comparison));
    AUTO_FREE struct batch *batches = calloc(2, sizeof *batches);
    if (!batches)
        return -ENOMEM;
    VEC_EACH (change, &comparison->changes)
        TRY(classify_change(before, after, batches, change));
    VEC_SORT(&comparison->changes, compare_changes);
    return compare_scalars(before.contents, after.contents, comparison);
}
