/* Finds the weights of a version, in one file or in several. `why` is as in problem.h.
 *
 * The files that its own checkpoint saved come first, and of those the ones that are sure to hold
 * weights and are no copies, such as best.pt. They are merged if their tensors' names differ. A
 * shard such as model-00001-of-00003.safetensors always comes with the others. */
#pragma once

#include "report/checkpoint_file.h"
#include "sets/weights.h"

struct weights_file {
    struct checkpoint_file file;
    struct weights weights;
    unsigned preference;
    bool shards_added, chosen;
};

struct version_weights {
    const char *typed; /* a path as the user gave it, or NULL to choose */
    bool all;          /* every tensor that is left, under its whole name */

    /* Results: */
    uint32_t version;
    VEC(struct weights_file *) files;
};

typedef VEC(struct version_weights) weights_list;

/* It warns of other models that it leaves out. Free `found` either way. */
int version_weights_find(struct history *history, const struct version *version,
                         struct version_weights *found, struct buf *why);
void version_weights_free(struct version_weights *found);

/* The name under which the model knows it. */
const char *weights_file_name_of(const struct weights_file *file, const struct tensor *tensor);
