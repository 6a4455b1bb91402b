/* Which of a file's tensors are the model's weights, and which are an optimizer's state. */
#pragma once

#include "formats/contents.h"
#include "formats/tensors/optimizer_fit.h"

/* Only on proof, since it may then be deleted: it lies under a key such as `optimizer`, or in the
 * structure that torch gives an optimizer's state. */
bool tensor_is_optimizer_state(const struct contents *contents, const struct tensor *tensor);

struct weights {
    tensor_list tensors;
    size_t wrapper;       /* the length of what their names begin with, as "state_dict." */
    const char *left_out; /* the key of another model in the file, or NULL */
    bool sure;            /* their key or their names say that they are weights */
};

/* The caller frees `tensors`, which point into `contents`. */
int weights_find(const struct contents *contents, struct weights *weights);

/* Whether its elements can be read, and safetensors has their type. */
bool tensor_can_be_exported(const struct source *source, const struct tensor *tensor);
