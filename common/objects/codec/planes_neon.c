#include "objects/codec/planes_neon.h"

#ifdef __aarch64__
#include <arm_neon.h>

#define STEP 16

/* The transforms and their inverses, for a vector of elements of this many bits. */
#define TRANSFORMS(bits, lanes)                                                             \
    static inline uint8x16_t load##bits(enum transform transform, const uint8_t *elements,  \
                                        const uint8_t *base, size_t at)                     \
    {                                                                                       \
        lanes value = (lanes)vld1q_u8(elements + at);                                       \
        if (transform == TRANSFORM_ROTATE) {                                                \
            value = value << 1 | value >> ((bits)-1);                                       \
        } else if (transform == TRANSFORM_DELTA) {                                          \
            value -= (lanes)vld1q_u8(base + at);                                            \
            value = value << 1 ^ -(value >> ((bits)-1));                                    \
        }                                                                                   \
        return (uint8x16_t)value;                                                           \
    }                                                                                       \
    static inline void store##bits(enum transform transform, uint8_t *to, uint8x16_t bytes) \
    {                                                                                       \
        lanes value = (lanes)bytes;                                                         \
        if (transform == TRANSFORM_ROTATE)                                                  \
            value = value >> 1 | value << ((bits)-1);                                       \
        else if (transform == TRANSFORM_DELTA)                                              \
            value = (lanes)vld1q_u8(to) + (value >> 1 ^ -(value & 1));                      \
        vst1q_u8(to, (uint8x16_t)value);                                                    \
    }

TRANSFORMS(16, uint16x8_t)
TRANSFORMS(32, uint32x4_t)

size_t planes_split_neon(const struct planes *planes, const uint8_t *elements, const uint8_t *base)
{
    struct planes p = *planes;
    size_t i = 0;
    for (; p.width == 2 && i + STEP <= p.count; i += STEP) {
        uint8x16x2_t bytes = vuzpq_u8(load16(p.transform, elements, base, 2 * i),
                                      load16(p.transform, elements, base, 2 * i + 16));
        vst1q_u8(p.plane[0] + i, bytes.val[0]);
        vst1q_u8(p.plane[1] + i, bytes.val[1]);
    }
    for (; p.width == 4 && i + STEP <= p.count; i += STEP) {
        uint8x16x2_t a = vuzpq_u8(load32(p.transform, elements, base, 4 * i),
                                  load32(p.transform, elements, base, 4 * i + 16));
        uint8x16x2_t b = vuzpq_u8(load32(p.transform, elements, base, 4 * i + 32),
                                  load32(p.transform, elements, base, 4 * i + 48));
        vst1q_u8(p.plane[0] + i, vuzp1q_u8(a.val[0], b.val[0]));
        vst1q_u8(p.plane[1] + i, vuzp1q_u8(a.val[1], b.val[1]));
        vst1q_u8(p.plane[2] + i, vuzp2q_u8(a.val[0], b.val[0]));
        vst1q_u8(p.plane[3] + i, vuzp2q_u8(a.val[1], b.val[1]));
    }
    return i;
}

size_t planes_join_neon(const struct planes *planes, uint8_t *elements)
{
    struct planes p = *planes;
    size_t i = 0;
    for (; p.width == 2 && i + STEP <= p.count; i += STEP) {
        uint8x16x2_t pairs = vzipq_u8(vld1q_u8(p.plane[0] + i), vld1q_u8(p.plane[1] + i));
        store16(p.transform, elements + 2 * i, pairs.val[0]);
        store16(p.transform, elements + 2 * i + 16, pairs.val[1]);
    }
    for (; p.width == 4 && i + STEP <= p.count; i += STEP) {
        uint8x16x2_t even = vzipq_u8(vld1q_u8(p.plane[0] + i), vld1q_u8(p.plane[2] + i));
        uint8x16x2_t odd = vzipq_u8(vld1q_u8(p.plane[1] + i), vld1q_u8(p.plane[3] + i));
        store32(p.transform, elements + 4 * i, vzip1q_u8(even.val[0], odd.val[0]));
        store32(p.transform, elements + 4 * i + 16, vzip2q_u8(even.val[0], odd.val[0]));
        store32(p.transform, elements + 4 * i + 32, vzip1q_u8(even.val[1], odd.val[1]));
        store32(p.transform, elements + 4 * i + 48, vzip2q_u8(even.val[1], odd.val[1]));
    }
    return i;
}

#endif
