/* Whether a torch optimizer's state could be loaded for a model. */
#pragma once

#include "formats/tensors/tensor.h"
#include "sys/containers/vec.h"

/* The tensors of one checkpoint, which may be several files. */
typedef VEC(const struct tensor *) tensor_list;

/* Adds to `misfits` each optimizer state in `optimizer` for which `model` has no parameter of that
 * shape left. Matching is by shape, as a saved optimizer does not name its parameters. Finds
 * nothing if `model` has no parameters. */
int optimizer_fit_check(const tensor_list *optimizer, const tensor_list *model,
                        tensor_list *misfits);
