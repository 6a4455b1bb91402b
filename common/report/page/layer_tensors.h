/* Chooses the few tensors that the page follows, however big the model is. */
#pragma once

#include "report/page/weight_visit.h"

#define LAYER_TENSORS_MAX 32

struct layer {
    const char *key, *name, *path;
    uint64_t elements;
    unsigned rank;
    uint64_t non_finite; /* elements, if there are more than in the save before */
    bool read_whole;     /* in the search for those, and not only sampled */
    size_t row;          /* from 1 if it is chosen */
};

/* A zeroed one is empty. */
struct layer_tensors {
    VEC(struct layer *) all; /* in the order of their files */
    size_t rows;
    size_t files_unopened;
    struct map by_key;
    struct arena arena;
};

/* Lists the version's weights. If it is not finite, they are searched for what has gone wrong since
 * the save before, and those tensors come first. Then matrices do, evenly through the model. */
int layer_tensors_choose(struct history *history, const struct version *version,
                         struct layer_tensors *tensors);
/* The one of that name and size, or NULL. */
struct layer *layer_tensors_find(const struct layer_tensors *tensors, const struct weight *weight);
void layer_tensors_free(struct layer_tensors *tensors);
