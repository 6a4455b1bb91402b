/* planes_split() and planes_join() for 16-bit and 32-bit elements, 32 at a time. They do a leading
 * share of the elements and return its count, which is 0 for other widths and without AVX2. */
#pragma once

#include "objects/codec/planes.h"

size_t planes_split_avx2(const struct planes *planes, const uint8_t *elements, const uint8_t *base);
size_t planes_join_avx2(const struct planes *planes, uint8_t *elements);
