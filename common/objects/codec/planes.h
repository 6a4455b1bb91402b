/* Elements to byte planes and back. Plane k holds byte k of every transformed element, so that the
 * predictable bytes of floats lie together, apart from the noise. */
#pragma once

#include "sys/base.h"

#define WIDTH_MAX 8

/* These numbers are stored in packs. */
enum transform {
    TRANSFORM_NONE = 0,
    TRANSFORM_ROTATE = 1, /* left by one bit: the sign goes below the mantissa */
    TRANSFORM_DELTA = 2,  /* the zigzag code of the difference from the base's element */
};

struct planes {
    unsigned width; /* 1, 2, 4 or 8 */
    enum transform transform;
    size_t count; /* of elements */
    uint8_t *plane[WIDTH_MAX];
};

/* `base` is read only for TRANSFORM_DELTA. */
void planes_split(const struct planes *planes, const uint8_t *elements, const uint8_t *base);
/* For TRANSFORM_DELTA, `elements` holds the base before the call. */
void planes_join(const struct planes *planes, uint8_t *elements);
