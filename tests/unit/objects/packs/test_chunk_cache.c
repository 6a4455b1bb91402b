#include "objects/objects_internal.h"
#include "tests/unit/objects/fixture.h"

TestSuite(chunk_cache, .init = scratch_begin, .fini = scratch_end);

static bool lends_itself(struct content content)
{
    struct content_reader *object;
    cr_assert_eq(content_reader_open(scratch, content.hash, &object), 0);
    bool right = true;
    for (size_t at = 0; right && at < content.size;) {
        struct pinned_range pinned;
        right = content_reader_pin(object, at, MIN(300 * KIB, content.size - at), &pinned);
        for (size_t i = 0; right && i < pinned.count; at += pinned.parts[i++].iov_len)
            right =
                memcmp(pinned.parts[i].iov_base, content.bytes + at, pinned.parts[i].iov_len) == 0;
        content_reader_unpin(object, &pinned);
    }
    content_reader_close(object);
    return right;
}

Test(chunk_cache, versions_read_in_order_need_the_room_of_one_and_decode_no_base_again)
{
    struct content series[4];
    for (size_t step = 0; step < COUNT_OF(series); step++)
        store_after(series[step] = content_model(step, 0, 3 * MIB),
                    step ? &series[step - 1] : NULL);
    scratch_reopen();
    scratch->pool.cache.count = 4 * MIB / CHUNK_MAX;
    for (size_t step = 0; step < COUNT_OF(series); step++) {
        cr_assert(lends_itself(series[step]), "step %zu", step);
        cr_assert_eq(unlinkat(scratch_store, pack_path(0), 0), 0);
    }
}

Test(chunk_cache, a_loan_that_is_refused_leaves_no_slot_held)
{
    struct content model = content_model(0, 0, 3 * MIB);
    store_after(model, NULL);
    flip_byte(pack_path(0), -100000);
    struct content_reader *object;
    struct pinned_range pinned;
    cr_assert_eq(content_reader_open(scratch, model.hash, &object), 0);
    for (size_t length = MIB; length <= 3 * MIB; length += 2 * MIB) { /* damaged, too long */
        cr_assert(!content_reader_pin(object, model.size - length, length, &pinned));
        content_reader_unpin(object, &pinned);
    }
    content_reader_close(object);
    for (size_t i = 0; i < scratch->pool.cache.count; i++)
        cr_assert_eq(scratch->pool.cache.slots[i].holders, 0);
}
