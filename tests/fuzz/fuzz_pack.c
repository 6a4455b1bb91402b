/* The input is a pack. Its checksums are made to fit, as anyone who crafts one would. */
#include "tests/fuzz/fuzz.h"

#include "objects/audit.h"
#include "objects/collection/collection.h"
#include "objects/content_reader.h"
#include "objects/packs/pack.h"
#include "objects/whole_content.h"

#define PACK_PATH "packs/00000000000000010000000000000001"

/* Returns the part's size, or 0 if it does not fit. */
static size_t reseal(uint8_t *part, size_t room, struct part_header *header)
{
    if (room < sizeof *header)
        return 0;
    memcpy(header, part, sizeof *header);
    if (part_size(header) > room)
        return 0;
    const uint8_t *table = part + sizeof *header + header->data_size;
    size_t table_size = header->chunk_count * sizeof(struct chunk_entry);
    header->table_sum = hash64(table, table_size);
    header->recipe_sum = hash64(table + table_size, header->piece_count * sizeof(struct piece));
    header->header_sum = part_header_sum(header);
    memcpy(part, header, sizeof *header);
    return part_size(header);
}

static void read_content(struct objects *objects, struct hash hash)
{
    struct content_reader *object;
    uint8_t bytes[64];
    objects_verify(objects, hash, NULL);
    if (content_reader_open(objects, hash, &object) == 0) {
        source_read(content_reader_source(object), bytes, sizeof bytes,
                    content_reader_source(object)->size / 2);
        content_reader_close(object);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUF struct buf pack = {0};
    AUTO_BUF struct buf directory = {0};
    AUTO_VEC hashes homes = {0};
    struct part_header header;
    buf_add(&pack, data, size);
    size_t at = 0;
    for (size_t step; (step = reseal((uint8_t *)pack.data + at, size - at, &header)); at += step) {
        buf_add(&directory, &header, sizeof header);
        VEC_PUSH(&homes, header.home);
    }
    if (size % 2 == 0) { /* the other inputs keep the directory that they have */
        buf_truncate(&pack, at);
        buf_add(&pack, directory.data, directory.length);
        buf_add(&pack, &(struct pack_trailer){homes.count, PACK_MAGIC},
                sizeof(struct pack_trailer));
    }

    AUTO_CLOSE int store = fresh_folder("store");
    mkdirat(store, "packs", 0755);
    put_file(store, PACK_PATH, &pack);
    struct objects *objects;
    int result = objects_open(store, &objects);
    assert(result == 0);
    VEC_EACH (home, &homes)
        read_content(objects, *home);
    AUTO_STRINGS strings damaged = {0};
    objects_audit(objects, NULL, size % 3 == 0, &damaged, NULL);
    hashes last = {homes.count ? VEC_LAST(&homes) : NULL, MIN(homes.count, 1), 1};
    objects_collect(objects, &last, NULL);
    objects_close(objects);
    return 0;
}
