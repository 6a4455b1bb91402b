#include "objects/codec/planes.h"
#include "tests/unit/objects/fixture.h"

TestSuite(planes, .init = scratch_begin, .fini = scratch_end);

/* The format's own words, for one element. */
static uint64_t by_definition(uint64_t value, uint64_t base, unsigned bits,
                              enum transform transform)
{
    uint64_t sign = (uint64_t)1 << (bits - 1), mask = sign | (sign - 1);
    uint64_t up = (value - base) & mask, down = (base - value) & mask;
    if (transform == TRANSFORM_DELTA)
        return up & sign ? 2 * down - 1 : 2 * up;
    return transform == TRANSFORM_ROTATE ? (2 * value & mask) + (value >= sign) : value;
}

Test(planes, vector_and_portable_code_both_follow_the_definition)
{
    enum { COUNT = 127 }; /* which leaves the vector code a remainder */
    struct content values = content_noise(1, COUNT * 8), bases = content_noise(2, COUNT * 8);
    uint8_t split[WIDTH_MAX][COUNT], joined[COUNT * 8];
    for (unsigned width = 1; width <= WIDTH_MAX; width *= 2) {
        for (enum transform transform = 0; transform <= TRANSFORM_DELTA; transform++) {
            struct planes planes = {width, transform, COUNT, {0}};
            for (unsigned k = 0; k < width; k++)
                planes.plane[k] = split[k];
            planes_split(&planes, values.bytes, bases.bytes);
            for (size_t i = 0; i < COUNT; i++) {
                uint64_t value = 0, base = 0;
                memcpy(&value, values.bytes + i * width, width);
                memcpy(&base, bases.bytes + i * width, width);
                uint64_t expected = by_definition(value, base, 8 * width, transform);
                for (unsigned k = 0; k < width; k++)
                    cr_assert_eq(split[k][i], (uint8_t)(expected >> 8 * k));
            }
            memcpy(joined, bases.bytes, sizeof joined);
            planes_join(&planes, joined);
            cr_assert_eq(memcmp(joined, values.bytes, (size_t)COUNT * width), 0);
        }
    }
}
