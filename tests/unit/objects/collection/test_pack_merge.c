#include "objects/collection/pack_merge.h"
#include "tests/unit/objects/fixture.h"

TestSuite(pack_merge, .init = scratch_begin, .fini = scratch_end);

Test(pack_merge, small_packs_are_merged_among_the_same_readers)
{
    struct content contents[60];
    for (size_t i = 0; i < COUNT_OF(contents); i++) {
        contents[i] = content_noise(i, 300);
        add_loose(contents[i], "a", i % 2 ? 0644 : 0600);
        cr_assert_eq(pack_after(contents[i], NULL), 0);
    }
    cr_assert_eq(collect_all_but(contents, COUNT_OF(contents), NULL), 0);
    cr_assert_eq(pack_count(), 2);
    cr_assert_eq(stored_status(pack_path(0)).st_mode & 0777, 0600);
    cr_assert_eq(unlinkat(scratch_store, pack_path(0), 0), 0);
    scratch_reopen();
    for (size_t i = 0; i < COUNT_OF(contents); i++)
        cr_assert_eq(reads_back(contents[i]), i % 2);
}
