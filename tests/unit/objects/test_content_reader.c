#include "tests/unit/objects/fixture.h"

TestSuite(content_reader, .init = scratch_begin, .fini = scratch_end);

Test(content_reader, an_unknown_content_is_missing)
{
    struct content content = content_noise(1, 10);
    struct content_reader *object;
    cr_assert_eq(content_reader_open(scratch, content.hash, &object), -ENOENT);
    cr_assert_eq(objects_verify(scratch, content.hash, NULL), -ENOENT);
    cr_assert_eq(pack_after(content, NULL), -ENOENT);
}

Test(content_reader, an_overwritten_loose_copy_is_neither_served_nor_packed)
{
    struct content content = content_noise(1, MIB);
    const char *path = add_loose(content, "a", 0644);
    struct content_reader *object;
    uint8_t byte;
    cr_assert_eq(content_reader_open(scratch, content.hash, &object), 0);
    cr_assert_eq(fchmodat(scratch_store, path, 0600, 0), 0);
    flip_byte(path, -1);
    cr_assert_eq(source_read(content_reader_source(object), &byte, 1, 0), 0);
    cr_assert_eq(source_read(content_reader_source(object), &byte, 1, MIB - 1), -EBADMSG);
    cr_assert_eq(objects_verify(scratch, content.hash, NULL), -EBADMSG);
    cr_assert_eq(pack_after(content, NULL), -EBADMSG);
    cr_assert(file_exists_at(scratch_store, path));

    add_loose(content, "b", 0644);
    cr_assert_eq(source_read(content_reader_source(object), &byte, 1, MIB - 1), 0);
    cr_assert_eq(byte, content.bytes[MIB - 1]);
    content_reader_close(object);
    cr_assert(reads_back(content));
    cr_assert_eq(pack_after(content, NULL), 0);
    cr_assert(!file_exists_at(scratch_store, path));
}

Test(content_reader, an_open_content_follows_what_another_process_moves)
{
    struct content first = content_model(0, 0, 3 * MIB), next = content_model(1, 0, 3 * MIB);
    store_after(first, NULL);
    add_loose(next, "a", 0644);
    struct objects *other;
    struct content_reader *object;
    cr_assert_eq(objects_open(scratch_store, &other), 0);
    cr_assert_eq(content_reader_open(other, next.hash, &object), 0);
    for (size_t round = 0; round < 3; round++) {
        uint8_t bytes[64];
        cr_assert_eq(source_read(content_reader_source(object), bytes, sizeof bytes, round * MIB),
                     0);
        cr_assert_eq(memcmp(bytes, next.bytes + round * MIB, sizeof bytes), 0);
        cr_assert_eq(round ? collect_all_but(&next, 1, NULL) : pack_after(next, &first), 0);
    }
    content_reader_close(object);
    objects_close(other);
}
