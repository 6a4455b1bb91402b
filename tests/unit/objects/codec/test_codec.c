#include "objects/codec/codec.h"
#include "tests/unit/objects/fixture.h"

TestSuite(codec, .init = scratch_begin, .fini = scratch_end);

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

Test(codec, vector_and_portable_code_both_follow_the_definition)
{
    enum { COUNT = 127 }; /* 96 for the vector code, 31 for the other */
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

static uint8_t blob[BLOB_MAX], chunk[CHUNK_MAX];

Test(codec, every_length_and_width_survives_within_the_overhead)
{
    CLEANUP(codec_free) struct codec codec = {0};
    struct content noise = content_noise(1, CHUNK_MAX);
    const size_t lengths[] = {1, 2, 3, 7, 8, 9, 63, 4097, 70001, CHUNK_MAX};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        for (uint8_t width = 0; width <= WIDTH_MAX; width = MAX(1, 2 * width)) {
            bool delta = false;
            int size = blob_encode(&codec, noise.bytes, lengths[i], (struct element){width, true},
                                   chunk, &delta, blob);
            cr_assert(size > 0 && (size_t)size <= lengths[i] + BLOB_OVERHEAD);
            memset(chunk, 0, sizeof chunk);
            cr_assert_eq(blob_decode(&codec, blob, size, false, chunk, lengths[i]), 0);
            cr_assert_eq(memcmp(chunk, noise.bytes, lengths[i]), 0);
        }
    }
}

Test(codec, floats_of_unknown_width_and_alignment_are_recognised)
{
    struct content model = content_model(0, MIB, 0);
    for (unsigned lead = 0; lead < 4; lead++) {
        struct encoding encoding = encoding_choose(model.bytes + model.size - CHUNK_MAX - lead,
                                                   NULL, CHUNK_MAX, (struct element){0});
        cr_assert_eq(encoding.width, 4);
        cr_assert_eq(encoding.lead, lead);
    }
}

Test(codec, a_base_is_used_only_where_it_pays)
{
    const struct element fp32 = {4, true};
    struct content first = content_model(0, 0, CHUNK_MAX), next = content_model(1, 0, CHUNK_MAX);
    const uint8_t *weights = next.bytes + next.size - CHUNK_MAX;
    const uint8_t *near = first.bytes + first.size - CHUNK_MAX;
    cr_assert_eq(encoding_choose(weights, near, CHUNK_MAX, fp32).transform, TRANSFORM_DELTA);
    cr_assert_eq(encoding_choose(weights, near - 4, CHUNK_MAX, fp32).transform, TRANSFORM_ROTATE);
}

Test(codec, a_cut_blob_or_a_wrong_head_is_refused)
{
    CLEANUP(codec_free) struct codec codec = {0};
    struct content model = content_model(0, 4 * KIB, 0);
    bool delta = false;
    int size = blob_encode(&codec, model.bytes, model.size, (struct element){4, true}, chunk,
                           &delta, blob);
    for (int cut = 0; cut < size; cut++)
        cr_assert_eq(
            blob_decode(&codec, content_of(blob, cut).bytes, cut, false, chunk, model.size),
            -EBADMSG);
    cr_assert_eq(blob_decode(&codec, blob, size, true, chunk, model.size), -EBADMSG);
    blob[0] = 3;
    cr_assert_eq(blob_decode(&codec, blob, size, false, chunk, model.size), -EBADMSG);
}
