/* What `inspect` tells of one file: its format, its tensors with their NaNs and Infs, and its
 * scalars. */
#pragma once

#include "formats/tensors/non_finite.h"
#include "report/checkpoint_file.h"
#include "report/json_values.h"

struct tensor_count {
    struct non_finite_counts health;
    bool known; /* its values could be read */
};

/* Reads the whole file. `*counts` gets one for each tensor, and is the caller's to free. */
int inspection_count(const struct checkpoint_file *file, struct tensor_count **counts);
json_t *inspection_json(const struct checkpoint_file *file, const struct tensor_count *counts);

/* {"name", "dtype", "shape"}. */
json_t *inspection_tensor_json(const struct tensor *tensor);

struct shape_text {
    char text[TENSOR_RANK_MAX * 22 + 3];
};

/* "[2, 3]". */
struct shape_text inspection_shape(const struct tensor *tensor);
