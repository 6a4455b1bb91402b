#include "objects/codec/codec.h"
#include "sys/disk.h"
#include "tests/unit/objects/fixture.h"

TestSuite(packing, .init = scratch_begin, .fini = scratch_end);

Test(packing, contents_of_any_size_read_back_loose_and_packed)
{
    const size_t sizes[] = {0, 1, 4095, CHUNK_MAX, CHUNK_MAX + 1, 9 * MIB + 5};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct content content = content_noise(i, sizes[i]);
        struct content_place place;
        add_loose(content, "a", 0644);
        cr_assert(reads_back(content));
        cr_assert_eq(pack_after(content, NULL), 0);
        scratch_reopen();
        cr_assert_eq(objects_locate(scratch, content.hash, &place), 0);
        cr_assert(place.packed && !place.loose);
        cr_assert(reads_back(content));
    }
}

Test(packing, a_pack_has_the_readers_of_its_copy_and_shares_nothing_with_others)
{
    struct content secret = content_model(0, MIB, MIB), open = content_model(1, MIB, MIB);
    add_loose(secret, "a", 0600);
    cr_assert_eq(pack_after(secret, NULL), 0);
    store_after(open, &secret);
    cr_assert_eq(stored_status(pack_path(0)).st_mode & 0777, 0600);
    cr_assert_eq(stored_status(pack_path(1)).st_mode & 0777, 0644);
    cr_assert_eq(unlinkat(scratch_store, pack_path(0), 0), 0);
    scratch_reopen();
    cr_assert(reads_back(open));
}

Test(packing, a_second_loose_copy_of_a_packed_content_just_goes)
{
    struct content model = content_model(0, MIB, 0);
    store_after(model, NULL);
    store_after(model, NULL);
    cr_assert_eq(pack_count(), 1);
}

Test(packing, a_stopped_packing_keeps_the_loose_copy_and_leaves_no_litter)
{
    struct content model = content_model(0, 9 * MIB, 0);
    const char *path = add_loose(model, "a", 0644);
    struct pack_request request = {.hash = model.hash, .name = "m.safetensors"};
    int steps = 0;
    struct pace pace = pace_stopping_after(&steps);
    cr_assert_eq(objects_pack(scratch, &request, 1, &pace), -ECANCELED);
    cr_assert_eq(request.result, -ECANCELED);
    cr_assert(file_exists_at(scratch_store, path));
    cr_assert_eq(pack_count(), 0);
}

static int open_twin(void *opens, const void *content)
{
    const struct content *twin = content;
    int fd = file_open_at(scratch_store, "twin", O_RDWR | O_CREAT | O_TRUNC, 0600);
    cr_assert_eq(file_write_all(fd, twin->bytes, twin->size), 0);
    ++*(int *)opens;
    return fd;
}

static int pack_with_twin(struct content content, struct content twin)
{
    int opens = 0;
    struct pack_request request = {
        .hash = content.hash, .name = "m.safetensors", .live_file = {open_twin, &opens, &twin}};
    cr_assert_eq(objects_pack(scratch, &request, 1, NULL), 0);
    cr_assert_eq(opens, disk_is_local(scratch_store));
    return request.result;
}

Test(packing, a_twin_is_read_in_place_of_the_loose_copy)
{
    if (!disk_is_local(scratch_store))
        cr_skip_test("twins are for local disks");
    struct content model = content_model(0, 5 * MIB, 0);
    const char *path = add_loose(model, "a", 0644);
    flip_byte(path, MIB); /* so that only the twin can give the right bytes */
    cr_assert_eq(pack_with_twin(model, model), 0);
    cr_assert_not(file_exists_at(scratch_store, path));
    cr_assert(reads_back(model));
}

Test(packing, a_twin_that_has_changed_or_shrunk_costs_nothing)
{
    for (unsigned step = 0; step < 2; step++) {
        struct content model = content_model(step, 0, 5 * MIB);
        struct content twin = content_of(model.bytes, model.size - step * MIB);
        twin.bytes[3 * MIB] ^= !step;
        const char *path = add_loose(model, "a", 0644);
        cr_assert_eq(pack_with_twin(model, twin), 0);
        cr_assert_not(file_exists_at(scratch_store, path));
        scratch_reopen();
        cr_assert(reads_back(model));
        cr_assert_eq(pack_count(), step + 1);
    }
}

Test(packing, a_base_whose_file_was_overwritten_within_the_call_is_taken_from_its_pack)
{
    int opens = 0;
    struct content models[] = {content_model(0, 0, 5 * MIB), content_model(1, 0, 5 * MIB)};
    struct pack_request requests[2];
    for (size_t i = 0; i < 2; i++) { /* both twins are one file */
        add_loose(models[i], "a", 0644);
        requests[i] = (struct pack_request){models[i].hash, "m.safetensors", i > 0, models[0].hash,
                                            .live_file = {open_twin, &opens, &models[i]}};
    }
    cr_assert_eq(objects_pack(scratch, requests, 2, NULL), 0);
    scratch_reopen();
    cr_assert(reads_back(models[0]) && reads_back(models[1]));
    cr_assert_lt(stored_status(pack_path(1)).st_size, stored_status(pack_path(0)).st_size * 9 / 10);
}
