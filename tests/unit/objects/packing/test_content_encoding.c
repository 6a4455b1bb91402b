#include "objects/objects_internal.h"
#include "objects/packs/recipe.h"
#include "tests/unit/objects/fixture.h"

TestSuite(content_encoding, .init = scratch_begin, .fini = scratch_end);

Test(content_encoding, frozen_tensors_are_stored_once_and_trained_ones_as_differences)
{
    struct content first = content_model(0, 2 * MIB, MIB), next = content_model(1, 2 * MIB, MIB);
    store_after(first, NULL);
    uint64_t before = packed_bytes();
    cr_assert_lt(before, first.size * 9 / 10);
    store_after(next, &first);
    cr_assert_lt(packed_bytes() - before, MIB / 3);
    cr_assert(reads_back(first) && reads_back(next));
}

Test(content_encoding, another_role_shares_chunks_with_recent_contents)
{
    store_after(content_model(0, MIB, 0), NULL);
    uint64_t before = packed_bytes();
    scratch_reopen();
    store_after(content_model(1, MIB, 0), NULL);
    cr_assert_lt(packed_bytes() - before, 2 * KIB);
}

Test(content_encoding, an_insertion_into_an_unknown_format_costs_little)
{
    struct content noise = content_noise(1, 6 * MIB);
    struct content shifted = content_of(noise.bytes + 1001, noise.size - 1001);
    store_after(shifted, NULL);
    store_after(noise, &shifted);
    cr_assert_lt(packed_bytes(), 7 * MIB);
    cr_assert(reads_back(noise));
}

Test(content_encoding, a_chunk_that_repeats_within_a_file_is_stored_once)
{
    struct content noise = content_noise(1, MIB);
    AUTO_BUF struct buf file = {0};
    for (int i = 0; i < 8; i++)
        buf_add(&file, noise.bytes, noise.size);
    store_after(content_of(file.data, file.length), NULL);
    cr_assert_lt(packed_bytes(), 2 * MIB);
    cr_assert(reads_back(content_of(file.data, file.length)));
}

Test(content_encoding, chains_are_at_most_four_deep_also_within_one_call)
{
    struct pack_request requests[11] = {0};
    for (unsigned step = 0; step < COUNT_OF(requests); step++) {
        struct content model = content_model(step, 0, 64 * KIB);
        add_loose(model, "a", 0644);
        requests[step] = (struct pack_request){model.hash, "m.safetensors", step > 0,
                                               requests[step ? step - 1 : 0].hash, .result = -1};
    }
    cr_assert_eq(objects_pack(scratch, requests, COUNT_OF(requests), NULL), 0);
    cr_assert_eq(pack_count(), 1);
    AUTO_PACK_READER struct pack_reader *reader = pack_reader_get(&scratch->pool, NULL);
    for (unsigned step = 0; step < COUNT_OF(requests); step++) {
        AUTO_VEC recipe pieces = {0};
        cr_assert_eq(requests[step].result, 0);
        cr_assert_eq(recipe_load(&scratch->catalog, requests[step].hash, NULL, &pieces), 0);
        struct chunk_entry entry = {.base = VEC_LAST(&pieces)->chunk};
        unsigned links = 0;
        for (; chunk_has_base(&entry); links++)
            cr_assert_eq(pack_reader_entry(reader, entry.base, &entry), 0);
        cr_assert_eq(links - 1, step % 5);
    }
}

Test(content_encoding, a_new_content_never_builds_on_a_damaged_one)
{
    struct content first = content_model(0, MIB, MIB), next = content_model(1, MIB, MIB);
    store_after(first, NULL);
    cr_assert(reads_back(first)); /* which fills the cache */
    flip_byte(pack_path(0), 100000);
    flip_byte(pack_path(0), -100000);
    store_after(next, &first);
    cr_assert_eq(collect_all_but(&next, 1, NULL), 0);
    scratch_reopen();
    cr_assert(reads_back(next));
}
