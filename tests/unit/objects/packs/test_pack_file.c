#include "objects/objects_internal.h"
#include "objects/packs/recipe.h"
#include "sys/clock.h"
#include "tests/unit/objects/fixture.h"

#include <stdio.h>

TestSuite(pack_file, .init = scratch_begin, .fini = scratch_end);

static size_t descriptors_on(struct stat file)
{
    size_t count = 0;
    struct stat status;
    for (int fd = 0; fd < 256; fd++)
        count +=
            fstat(fd, &status) == 0 && status.st_ino == file.st_ino && status.st_dev == file.st_dev;
    return count;
}

static int read_byte(struct content_reader *object, uint64_t offset)
{
    uint8_t byte;
    TRY(source_read(content_reader_source(object), &byte, 1, offset));
    return byte;
}

Test(pack_file, readers_share_one_descriptor_and_the_last_closes_it)
{
    struct content model = content_model(0, 0, MIB);
    store_after(model, NULL);
    struct stat pack = stored_status(pack_path(0));
    AUTO_VEC recipe pieces = {0};
    AUTO_FREE uint8_t *bytes = malloc(CHUNK_MAX);
    cr_assert_eq(recipe_load(&scratch->catalog, model.hash, NULL, &pieces), 0);
    struct pack_reader *readers[] = {pack_reader_get(&scratch->pool, NULL),
                                     pack_reader_get(&scratch->pool, NULL)};
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        const struct piece *piece = &pieces.items[i];
        cr_assert_eq(pack_reader_chunk(readers[i], piece->chunk, piece->length, bytes), 0);
    }
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        cr_assert_eq(descriptors_on(pack), 1);
        pack_reader_put(&readers[i]);
    }
    cr_assert_eq(descriptors_on(pack), 0);
}

Test(pack_file, an_open_content_that_nobody_reads_holds_on_to_no_pack, .timeout = 120)
{
    struct content model = content_model(0, 0, MIB);
    store_after(model, NULL);
    struct stat pack = stored_status(pack_path(0));
    scratch_reopen();
    objects_expect_streams(scratch);
    struct content_reader *object;
    cr_assert_eq(content_reader_open(scratch, model.hash, &object), 0);
    for (size_t at = 0; at < MIB; at += MIB / 2) { /* the second finds the sweeper gone */
        cr_assert_eq(read_byte(object, at), model.bytes[at]);
        while (descriptors_on(pack))
            clock_sleep(10 * MILLISECOND);
        clock_sleep(500 * MILLISECOND);
    }
    content_reader_close(object);
}

Test(pack_file, a_damaged_pack_that_is_still_open_does_not_hide_its_replacement)
{
    struct content model = content_model(0, 0, MIB);
    store_after(model, NULL);
    const char *pack = pack_path(0);
    AUTO_CLOSE int original = file_open_at(scratch_store, pack, O_RDONLY, 0);
    AUTO_CLOSE int copy = file_open_at(scratch_store, "copy", O_RDWR | O_CREAT, 0644);
    cr_assert_eq(file_copy(original, copy), 0);
    flip_byte(pack, -100000);
    scratch_reopen();
    objects_expect_streams(scratch);
    struct content_reader *object;
    cr_assert_eq(content_reader_open(scratch, model.hash, &object), 0);
    cr_assert_eq(read_byte(object, model.size - 1), -EBADMSG);
    cr_assert_eq(read_byte(object, 0), model.bytes[0]);
    cr_assert_eq(renameat(scratch_store, "copy", scratch_store, pack), 0);
    cr_assert_eq(read_byte(object, model.size - 1), model.bytes[model.size - 1]);
    content_reader_close(object);
}
