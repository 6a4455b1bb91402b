#include "report/page/layer_tensors.h"

#include "formats/tensors/non_finite.h"
#include "formats/tensors/sampling.h"
#include "report/page/layer_versions.h"

#include <inttypes.h>

/* The search reads tensors whole up to this many bytes, and samples the rest. */
#define SEARCH_BYTES GIB
#define SEARCH_TENSORS_MAX 4096

struct search {
    struct layer_tensors *tensors;
    bool for_non_finite;
    uint64_t bytes_left;
};

static char *key_of(const struct weight *weight)
{
    return str_format("%" PRIu64 " %s", tensor_elements(weight->tensor), weight->name);
}

struct layer *layer_tensors_find(const struct layer_tensors *tensors, const struct weight *weight)
{
    AUTO_FREE char *key = key_of(weight);
    return map_get(&tensors->by_key, key);
}

/* 0 if it cannot be read. */
static uint64_t count_non_finite(const struct weight *weight, bool whole)
{
    struct non_finite_counts counts;
    if (whole)
        return non_finite_count(weight->source, weight->tensor, &counts) < 0
                   ? 0
                   : counts.nan + counts.inf;
    double values[TENSOR_SAMPLE_MAX];
    uint64_t count = 0;
    for (ssize_t i = tensor_sample(weight->source, weight->tensor, values); i-- > 0;)
        count += !isfinite(values[i]);
    return count;
}

static int add_layer(const struct weight *weight, void *context)
{
    struct search *search = context;
    struct layer_tensors *tensors = search->tensors;
    if (layer_tensors_find(tensors, weight))
        return 0;
    AUTO_FREE char *key = key_of(weight);
    struct layer *layer = arena_alloc(&tensors->arena, sizeof *layer);
    if (!key || !layer || !(layer->key = arena_text(&tensors->arena, key)))
        return -ENOMEM;
    layer->name = strchr(layer->key, ' ') + 1;
    layer->path = weight->path;
    layer->elements = tensor_elements(weight->tensor);
    layer->rank = weight->tensor->rank;
    if (search->for_non_finite && tensors->all.count < SEARCH_TENSORS_MAX) {
        size_t width = dtype_size(weight->tensor->dtype);
        layer->read_whole = layer->elements <= search->bytes_left / width;
        search->bytes_left -= layer->read_whole ? layer->elements * width : 0;
        layer->non_finite = count_non_finite(weight, layer->read_whole);
    }
    TRY(VEC_PUSH(&tensors->all, layer));
    return map_put(&tensors->by_key, layer->key, layer);
}

/* A mask has had its Infs all along. */
static int excuse_layer(const struct weight *weight, void *context)
{
    struct layer *layer = layer_tensors_find(context, weight);
    if (layer && layer->non_finite &&
        count_non_finite(weight, layer->read_whole) >= layer->non_finite)
        layer->non_finite = 0;
    return 0;
}

enum preference { PREFER_NON_FINITE, PREFER_MATRICES, PREFER_ANY };

static int choose_evenly(struct layer_tensors *tensors, enum preference preference, size_t most)
{
    AUTO_VEC VEC(struct layer *) fit = {0};
    VEC_EACH (each, &tensors->all) {
        struct layer *layer = *each;
        bool fits = preference == PREFER_NON_FINITE ? layer->non_finite > 0
                                                    : preference == PREFER_ANY || layer->rank > 1;
        if (fits && !layer->row)
            TRY(VEC_PUSH(&fit, layer));
    }
    size_t chosen = MIN(fit.count, most - tensors->rows);
    for (size_t i = 0; i < chosen; i++)
        fit.items[spread_evenly(i, chosen, fit.count)]->row = ++tensors->rows;
    return 0;
}

int layer_tensors_choose(struct history *history, const struct version *version,
                         struct layer_tensors *tensors)
{
    struct search search = {tensors, version->finite == FINITE_NO, SEARCH_BYTES};
    int unopened = weights_visit(history, version, add_layer, &search);
    TRY(unopened);
    tensors->files_unopened = unopened;
    const struct version *before = layer_version_before(history, version);
    if (search.for_non_finite && before)
        TRY(weights_visit(history, before, excuse_layer, tensors));
    TRY(choose_evenly(tensors, PREFER_NON_FINITE, LAYER_TENSORS_MAX / 2));
    TRY(choose_evenly(tensors, PREFER_MATRICES, LAYER_TENSORS_MAX));
    return choose_evenly(tensors, PREFER_ANY, LAYER_TENSORS_MAX);
}

void layer_tensors_free(struct layer_tensors *tensors)
{
    VEC_FREE(&tensors->all);
    map_free(&tensors->by_key);
    arena_free(&tensors->arena);
}
