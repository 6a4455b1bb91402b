#include "objects/objects_internal.h"
#include "objects/packs/pack_writer.h"
#include "tests/unit/objects/fixture.h"

TestSuite(pack_reader, .init = scratch_begin, .fini = scratch_end);

Test(pack_reader, a_chunk_that_is_its_own_base_is_refused)
{
    struct content content = content_noise(1, 100);
    struct chunk_ref self = {content.hash, content.hash};
    struct piece piece = {.chunk = self, .length = 100};
    struct chunk_entry entry = {content.hash, self, 0, 100, 100, blob_sum(content.bytes, 100)};
    struct pack_writer writer;
    struct part_place place;
    cr_assert_eq(pack_writer_begin(&writer, &scratch->catalog, &(struct access){.mode = 0600}, 1),
                 0);
    for (int copy = 0; copy < 50; copy++)
        cr_assert_eq(pack_writer_add(&writer, entry, content.bytes), 0);
    cr_assert_eq(
        pack_writer_end_part(&writer, content.hash, PART_RECIPE, &(recipe){&piece, 1, 1}, &place),
        0);
    cr_assert_eq(pack_writer_publish(&writer), 0);
    cr_assert_eq(objects_verify(scratch, content.hash, NULL), -EBADMSG);
    cr_assert_eq(collect_all_but(NULL, 0, NULL), 0);
    cr_assert_eq(pack_count(), 0);
}
