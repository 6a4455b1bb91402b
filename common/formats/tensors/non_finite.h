/* Counts the NaNs and infinities of a tensor, in a fixed amount of memory. */
#pragma once

#include "formats/tensors/tensor.h"
#include "sys/source.h"

struct non_finite_counts {
    uint64_t nan, inf;
};

/* Counts over the tensor's own elements. -ENOTSUP if its values cannot be read. */
int non_finite_count(const struct source *source, const struct tensor *tensor,
                     struct non_finite_counts *health);
