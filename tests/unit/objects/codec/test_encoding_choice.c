#include "objects/codec/codec.h"
#include "tests/unit/objects/fixture.h"

TestSuite(encoding_choice, .init = scratch_begin, .fini = scratch_end);

Test(encoding_choice, floats_of_unknown_width_and_alignment_are_recognised)
{
    struct content model = content_model(0, MIB, 0);
    for (unsigned lead = 0; lead < 4; lead++) {
        struct encoding encoding = encoding_choose(model.bytes + model.size - CHUNK_MAX - lead,
                                                   NULL, CHUNK_MAX, (struct element){0});
        cr_assert_eq(encoding.width, 4);
        cr_assert_eq(encoding.lead, lead);
    }
}

Test(encoding_choice, a_base_is_used_only_where_it_pays)
{
    const struct element fp32 = {4, true};
    struct content first = content_model(0, 0, CHUNK_MAX), next = content_model(1, 0, CHUNK_MAX);
    const uint8_t *weights = next.bytes + next.size - CHUNK_MAX;
    const uint8_t *near = first.bytes + first.size - CHUNK_MAX;
    cr_assert_eq(encoding_choose(weights, near, CHUNK_MAX, fp32).transform, TRANSFORM_DELTA);
    cr_assert_eq(encoding_choose(weights, near - 4, CHUNK_MAX, fp32).transform, TRANSFORM_ROTATE);
}
