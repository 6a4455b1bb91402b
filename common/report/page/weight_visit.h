/* Goes through the weights that a version's checkpoint saved, one file at a time. */
#pragma once

#include "formats/tensors/tensor.h"
#include "ledger/versions.h"
#include "sys/source.h"

/* Of more shards than this, an even choice is opened. */
#define WEIGHT_FILES_MAX 16

/* It lasts only for the call. */
struct weight {
    const char *name; /* as the model knows it */
    const char *path;
    const struct source *source;
    const struct tensor *tensor;
};

typedef int weight_visitor(const struct weight *weight, void *context);

/* Visits each array of real floats. A copy such as best.pt counts only if nothing else has weights,
 * and a file that cannot be read is passed over. Returns how many files it left unopened. */
int weights_visit(struct history *history, const struct version *version, weight_visitor *visit,
                  void *context);

/* The `index`th of `chosen` places that are spread evenly over `count`, both ends included. */
static inline size_t spread_evenly(size_t index, size_t chosen, size_t count)
{
    return chosen > 1 ? index * (count - 1) / (chosen - 1) : 0;
}
