#include "objects/codec/planes.h"

#include "objects/codec/planes_avx2.h"
#include "objects/codec/planes_neon.h"

#ifdef __aarch64__
#define SPLIT_VECTORS planes_split_neon
#define JOIN_VECTORS planes_join_neon
#else
#define SPLIT_VECTORS planes_split_avx2
#define JOIN_VECTORS planes_join_avx2
#endif

/* Inlined into each case of a switch, so that the width is a constant. */
#define SPECIALISED static inline __attribute__((always_inline))

SPECIALISED uint64_t load(const uint8_t *elements, size_t i, unsigned width)
{
    uint64_t value = 0;
    memcpy(&value, elements + i * width, width);
    return value;
}

SPECIALISED void split(struct planes planes, const uint8_t *elements, const uint8_t *base, size_t i,
                       unsigned width)
{
    unsigned top = 8 * width - 1;
    for (; i < planes.count; i++) {
        uint64_t value = load(elements, i, width);
        if (planes.transform == TRANSFORM_ROTATE) {
            value = value << 1 | value >> top;
        } else if (planes.transform == TRANSFORM_DELTA) {
            value -= load(base, i, width);
            value = value << 1 ^ -(value >> top & 1);
        }
#pragma GCC unroll 8
        for (unsigned k = 0; k < width; k++)
            planes.plane[k][i] = (uint8_t)(value >> 8 * k);
    }
}

SPECIALISED void join(struct planes planes, uint8_t *elements, size_t i, unsigned width)
{
    for (; i < planes.count; i++) {
        uint64_t value = 0;
#pragma GCC unroll 8
        for (unsigned k = 0; k < width; k++)
            value |= (uint64_t)planes.plane[k][i] << 8 * k;
        if (planes.transform == TRANSFORM_ROTATE)
            value = value >> 1 | value << (8 * width - 1);
        else if (planes.transform == TRANSFORM_DELTA)
            value = load(elements, i, width) + (value >> 1 ^ -(value & 1));
        memcpy(elements + i * width, &value, width);
    }
}

static bool is_plain_copy(const struct planes *planes)
{
    return planes->width == 1 && planes->transform == TRANSFORM_NONE;
}

void planes_split(const struct planes *planes, const uint8_t *elements, const uint8_t *base)
{
    size_t done = SPLIT_VECTORS(planes, elements, base);
    if (is_plain_copy(planes))
        memcpy(planes->plane[0], elements, planes->count);
    else if (planes->width == 1)
        split(*planes, elements, base, done, 1);
    else if (planes->width == 2)
        split(*planes, elements, base, done, 2);
    else if (planes->width == 4)
        split(*planes, elements, base, done, 4);
    else
        split(*planes, elements, base, done, 8);
}

void planes_join(const struct planes *planes, uint8_t *elements)
{
    size_t done = JOIN_VECTORS(planes, elements);
    if (is_plain_copy(planes))
        memcpy(elements, planes->plane[0], planes->count);
    else if (planes->width == 1)
        join(*planes, elements, done, 1);
    else if (planes->width == 2)
        join(*planes, elements, done, 2);
    else if (planes->width == 4)
        join(*planes, elements, done, 4);
    else
        join(*planes, elements, done, 8);
}
