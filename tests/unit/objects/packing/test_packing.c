#include "objects/objects_internal.h"
#include "objects/packs/recipe.h"
#include "sys/disk.h"
#include "tests/unit/objects/fixture.h"

TestSuite(packing, .init = scratch_begin, .fini = scratch_end);

Test(packing, contents_of_any_size_read_back_loose_and_packed)
{
    const size_t sizes[] = {0, 1, 4095, CHUNK_MAX, CHUNK_MAX + 1, 9 * MIB + 5};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct content content = content_noise(i, sizes[i]);
        struct object_place place;
        add_loose(content, "a", 0644);
        cr_assert(reads_back(content));
        cr_assert_eq(pack_after(content, NULL), 0);
        scratch_reopen();
        cr_assert_eq(objects_locate(scratch, content.hash, &place), 0);
        cr_assert(place.packed && !place.loose);
        cr_assert(reads_back(content));
    }
}

Test(packing, an_unknown_content_is_missing)
{
    struct content content = content_noise(1, 10);
    struct object *object;
    cr_assert_eq(object_open(scratch, content.hash, &object), -ENOENT);
    cr_assert_eq(objects_verify(scratch, content.hash, NULL), -ENOENT);
    cr_assert_eq(pack_after(content, NULL), -ENOENT);
}

Test(packing, frozen_tensors_are_stored_once_and_trained_ones_as_differences)
{
    struct content first = content_model(0, 2 * MIB, MIB), next = content_model(1, 2 * MIB, MIB);
    store_after(first, NULL);
    uint64_t before = packed_bytes();
    cr_assert_lt(before, first.size * 9 / 10);
    store_after(next, &first);
    cr_assert_lt(packed_bytes() - before, MIB / 3);
    cr_assert(reads_back(first) && reads_back(next));
}

Test(packing, another_role_shares_chunks_with_recent_contents)
{
    store_after(content_model(0, MIB, 0), NULL);
    uint64_t before = packed_bytes();
    scratch_reopen();
    store_after(content_model(1, MIB, 0), NULL);
    cr_assert_lt(packed_bytes() - before, 2 * KIB);
}

Test(packing, an_insertion_into_an_unknown_format_costs_little)
{
    struct content noise = content_noise(1, 6 * MIB);
    struct content shifted = content_of(noise.bytes + 1001, noise.size - 1001);
    store_after(shifted, NULL);
    store_after(noise, &shifted);
    cr_assert_lt(packed_bytes(), 7 * MIB);
    cr_assert(reads_back(noise));
}

Test(packing, a_chunk_that_repeats_within_a_file_is_stored_once)
{
    struct content noise = content_noise(1, MIB);
    AUTO_BUF struct buf file = {0};
    for (int i = 0; i < 8; i++)
        buf_add(&file, noise.bytes, noise.size);
    store_after(content_of(file.data, file.length), NULL);
    cr_assert_lt(packed_bytes(), 2 * MIB);
    cr_assert(reads_back(content_of(file.data, file.length)));
}

Test(packing, chains_are_at_most_four_deep_also_within_one_call)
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
        .hash = content.hash, .name = "m.safetensors", .twin = {open_twin, &opens, &twin}};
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
                                            .twin = {open_twin, &opens, &models[i]}};
    }
    cr_assert_eq(objects_pack(scratch, requests, 2, NULL), 0);
    scratch_reopen();
    cr_assert(reads_back(models[0]) && reads_back(models[1]));
    cr_assert_lt(stored_status(pack_path(1)).st_size, stored_status(pack_path(0)).st_size * 9 / 10);
}

Test(packing, an_overwritten_loose_copy_is_neither_served_nor_packed)
{
    struct content content = content_noise(1, MIB);
    const char *path = add_loose(content, "a", 0644);
    struct object *object;
    uint8_t byte;
    cr_assert_eq(object_open(scratch, content.hash, &object), 0);
    cr_assert_eq(fchmodat(scratch_store, path, 0600, 0), 0);
    flip_byte(path, -1);
    cr_assert_eq(source_read(object_source(object), &byte, 1, 0), 0);
    cr_assert_eq(source_read(object_source(object), &byte, 1, MIB - 1), -EBADMSG);
    cr_assert_eq(objects_verify(scratch, content.hash, NULL), -EBADMSG);
    cr_assert_eq(pack_after(content, NULL), -EBADMSG);
    cr_assert(file_exists_at(scratch_store, path));

    add_loose(content, "b", 0644);
    cr_assert_eq(source_read(object_source(object), &byte, 1, MIB - 1), 0);
    cr_assert_eq(byte, content.bytes[MIB - 1]);
    object_close(object);
    cr_assert(reads_back(content));
    cr_assert_eq(pack_after(content, NULL), 0);
    cr_assert(!file_exists_at(scratch_store, path));
}

Test(packing, an_open_content_follows_what_another_process_moves)
{
    struct content first = content_model(0, 0, 3 * MIB), next = content_model(1, 0, 3 * MIB);
    store_after(first, NULL);
    add_loose(next, "a", 0644);
    struct objects *other;
    struct object *object;
    cr_assert_eq(objects_open(scratch_store, &other), 0);
    cr_assert_eq(object_open(other, next.hash, &object), 0);
    for (size_t round = 0; round < 3; round++) {
        uint8_t bytes[64];
        cr_assert_eq(source_read(object_source(object), bytes, sizeof bytes, round * MIB), 0);
        cr_assert_eq(memcmp(bytes, next.bytes + round * MIB, sizeof bytes), 0);
        cr_assert_eq(round ? collect_all_but(&next, 1, NULL) : pack_after(next, &first), 0);
    }
    object_close(object);
    objects_close(other);
}
