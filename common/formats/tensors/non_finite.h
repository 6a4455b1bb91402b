/* Counts the NaNs and infinities of a tensor, in a fixed amount of memory. */
#pragma once

#include "formats/tensors/tensor.h"
#include "sys/source.h"

struct health {
    uint64_t nan, inf;
};

/* Counts over the tensor's own elements. -ENOTSUP if its values cannot be read. */
int tensor_health(const struct source *source, const struct tensor *tensor, struct health *health);
