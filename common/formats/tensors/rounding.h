/* Turns doubles into elements of a float type as torch's Tensor.to() does: in one step, to the
 * nearest, and ties to even. A NaN stays one, though not with its bits, on which processors differ.
 */
#pragma once

#include "formats/tensors/dtype.h"

/* Whether values can be rounded to it: each element is one signed real number. */
bool rounding_knows(enum dtype dtype);
/* The type that people mean by "bf16", "half" or "torch.float16", or DTYPE_OPAQUE. */
enum dtype rounding_type_named(const char *name);
/* What a value that is too big for the type becomes, as words for a message. */
const char *rounding_overflow_words(enum dtype dtype);

/* Returns how many of the values were too big. */
size_t rounding_apply(enum dtype dtype, const double *values, size_t count, void *bytes);
