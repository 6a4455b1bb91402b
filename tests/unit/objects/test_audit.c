#include "objects/audit.h"
#include "tests/unit/objects/fixture.h"

#include <stdio.h>

TestSuite(audit, .init = scratch_begin, .fini = scratch_end);

static size_t audit(bool repair)
{
    AUTO_STRINGS strings damaged = {0};
    cr_assert_eq(objects_audit(scratch, NULL, repair, &damaged, NULL), 0);
    return damaged.count;
}

Test(audit, any_changed_byte_of_a_pack_is_found_and_hits_one_content_at_most)
{
    struct content contents[3];
    struct pack_request requests[3];
    for (size_t i = 0; i < 3; i++) {
        add_loose(contents[i] = content_noise(i, 40), "a", 0644);
        requests[i] = (struct pack_request){.hash = contents[i].hash, .name = "x"};
    }
    cr_assert_eq(objects_pack(scratch, requests, 3, NULL), 0);
    const char *path = pack_path(0);
    for (int64_t at = stored_status(path).st_size; at--;) {
        flip_byte(path, at);
        scratch_reopen();
        cr_assert_eq(audit(false), 1, "byte %ld", (long)at);
        int intact = 0;
        for (size_t i = 0; i < 3; i++)
            intact += objects_verify(scratch, contents[i].hash, NULL) == 0;
        cr_assert_geq(intact, 2, "byte %ld", (long)at);
        flip_byte(path, at);
    }

    cr_assert_eq(audit(false), 0);
    AUTO_CLOSE int fd = file_open_at(scratch_store, path, O_WRONLY, 0);
    cr_assert_eq(ftruncate(fd, stored_status(path).st_size - 3 * 64 - 16 - 1), 0);
    scratch_reopen();
    cr_assert_eq(audit(true), 1);
    cr_assert_eq(audit(false), 0);
    cr_assert(reads_back(contents[0]) && reads_back(contents[1]) && !reads_back(contents[2]));
}

Test(audit, packing_a_base_anew_heals_what_is_built_on_it)
{
    struct content first = content_model(0, MIB, MIB), next = content_model(1, MIB, MIB);
    struct content both[] = {first, next};
    for (int lost = 0; lost < 2; lost++) {
        store_after(first, NULL);
        store_after(next, &first);
        uint64_t size = packed_bytes();
        if (lost)
            cr_assert_eq(unlinkat(scratch_store, pack_path(0), 0), 0);
        else
            flip_byte(pack_path(0), -100000);
        scratch_reopen();
        cr_assert_eq(objects_verify(scratch, next.hash, NULL), -EBADMSG);

        store_after(first, &next);
        cr_assert(reads_back(first) && reads_back(next));
        cr_assert_eq(collect_all_but(both, 2, NULL), 0);
        cr_assert_eq(audit(false), 0);
        cr_assert_lt(packed_bytes(), size + 4 * KIB);
        cr_assert_eq(tree_remove_at(scratch_store, "packs"), 0);
    }
}

Test(audit, a_shared_chunk_is_healed_for_all_from_any_content_that_has_it)
{
    struct content series[3];
    for (size_t step = 0; step < 3; step++)
        store_after(series[step] = content_model(step, MIB, 0), step ? &series[step - 1] : NULL);
    flip_byte(pack_path(0), 500000);
    cr_assert_eq(objects_verify(scratch, series[1].hash, NULL), -EBADMSG);
    store_after(series[2], &series[1]);
    cr_assert_eq(audit(true), 1);
    cr_assert_eq(collect_all_but(series, 2, NULL), 0);
    scratch_reopen();
    cr_assert(reads_back(series[0]) && reads_back(series[1]));
}

Test(audit, links_and_strangers_among_the_packs_are_not_read_and_can_be_dropped)
{
    struct content content = content_noise(1, 100);
    store_after(content, NULL);
    const char *path = pack_path(0);
    cr_assert_eq(renameat(scratch_store, path, scratch_store, "outside"), 0);
    cr_assert_eq(symlinkat("../outside", scratch_store, path), 0);
    cr_assert_eq(mkfifoat(scratch_store, "packs/stranger", 0644), 0);
    scratch_reopen();
    cr_assert(!reads_back(content));
    cr_assert_eq(audit(true), 2);
    cr_assert_eq(pack_count(), 0);
    cr_assert(file_exists_at(scratch_store, "outside"));
}
