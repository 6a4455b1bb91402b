/* planes_split() and planes_join() for 16-bit and 32-bit elements, 16 at a time, on AArch64. They
 * do a leading share of the elements and return its count, which is 0 for other widths. */
#pragma once

#include "objects/codec/planes.h"

size_t planes_split_neon(const struct planes *planes, const uint8_t *elements, const uint8_t *base);
size_t planes_join_neon(const struct planes *planes, uint8_t *elements);
