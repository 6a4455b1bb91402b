#include "objects/codec/codec.h"
#include "tests/unit/objects/fixture.h"

TestSuite(codec, .init = scratch_begin, .fini = scratch_end);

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
