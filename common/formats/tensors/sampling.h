/* A few of a tensor's elements, always the same ones for the same shape, so that two saves of it
 * can be compared without reading either whole. They come in a few runs, which touch few chunks of
 * a packed content. */
#pragma once

#include "formats/tensors/tensor.h"
#include "sys/source.h"

#define TENSOR_SAMPLE_MAX 1024

/* Returns how many values it gave: all of a small tensor. They may be NaN or infinite. -ENOTSUP if
 * its elements are not single real numbers, or cannot be read. */
ssize_t tensor_sample(const struct source *source, const struct tensor *tensor,
                      double values[TENSOR_SAMPLE_MAX]);
