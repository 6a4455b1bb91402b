#include "objects/objects_internal.h"

/* Bounds the work that cycles and many copies can cause. */
#define STEPS_MAX 128

struct reader *reader_get(struct objects *objects, const struct access *readers)
{
    LOCKED(&objects->lock);
    struct reader *reader =
        objects->spare_count ? objects->spare[--objects->spare_count] : calloc(1, sizeof *reader);
    if (reader) {
        reader->objects = objects;
        reader->readers = readers;
        reader->cached = false;
    }
    return reader;
}

void reader_free(struct reader *reader)
{
    codec_free(&reader->codec);
    free(reader);
}

static void close_files(struct reader *reader)
{
    for (size_t i = 0; i < MIN(reader->opened, READER_FILES); i++)
        pack_file_put(reader->files[i], reader->objects->streaming);
    reader->opened = 0;
}

void reader_put(struct reader **taken)
{
    struct reader *reader = *taken;
    if (!reader)
        return;
    *taken = NULL;
    close_files(reader);
    struct objects *objects = reader->objects;
    LOCKED(&objects->lock);
    if (objects->spare_count < SPARE_READERS)
        objects->spare[objects->spare_count++] = reader;
    else
        reader_free(reader);
}

static int open_file(struct reader *reader, const struct place *pack, struct pack_file **file)
{
    for (size_t i = 0; i < MIN(reader->opened, READER_FILES); i++)
        if (pack_file_is(*file = reader->files[i], pack))
            return 0;
    TRY(pack_file_get(&reader->objects->catalog, pack, file));
    size_t slot = reader->opened % READER_FILES;
    if (reader->opened++ >= READER_FILES)
        pack_file_put(reader->files[slot], reader->objects->streaming);
    reader->files[slot] = *file;
    return 0;
}

static int decode(struct reader *reader, struct chunk_ref chunk, uint32_t length, uint8_t *bytes,
                  unsigned depth);

static int decode_copy(struct reader *reader, const struct place *place,
                       const struct chunk_entry *entry, uint8_t *bytes, unsigned depth)
{
    if (depth > DEPTH_MAX || ++reader->steps > STEPS_MAX)
        return -EBADMSG;
    bool delta = chunk_has_base(entry);
    if (delta && !(reader->cached && cache_copy_base(&reader->objects->cache, entry->base.hash,
                                                     entry->length, bytes)))
        TRY(decode(reader, entry->base, entry->length, bytes, depth + 1));
    struct pack_file *file;
    TRY(open_file(reader, place, &file));
    TRY(pack_file_blob(file, place, entry, reader->blob));
    TRY(blob_decode(&reader->codec, reader->blob, entry->size, delta, bytes, entry->length));
    if (depth && reader->hasty)
        return 0;
    return hash_equal(hash_bytes(bytes, entry->length), entry->hash) ? 0 : -EBADMSG;
}

static int decode_at_home(struct reader *reader, struct chunk_ref chunk, uint32_t length,
                          uint8_t *bytes, unsigned depth)
{
    AUTO_SHELF struct shelf *shelf = NULL;
    TRY(shelf_get(&reader->objects->shelves, &reader->objects->catalog, chunk.home, &shelf));
    int error = error_graver(-ENOENT, shelf->error);
    for (const struct shelved_chunk *copy = NULL;
         (copy = shelf_find(shelf, chunk.hash, reader->readers, copy));) {
        if (copy->entry.length != length)
            continue;
        int result =
            decode_copy(reader, &shelf->parts.items[copy->part].place, &copy->entry, bytes, depth);
        if (result == 0)
            return 0;
        error = error_graver(error, result);
    }
    return error;
}

/* A content that was packed anew holds chunks that others still look for in a damaged home. */
static int search(struct reader *reader, struct chunk_ref chunk, uint32_t length, uint8_t *bytes,
                  unsigned depth)
{
    struct objects *objects = reader->objects;
    AUTO_VEC places parts = {0};
    uint64_t generation;
    TRY(catalog_ready(&objects->catalog, &generation));
    if (shelves_know_lost(&objects->shelves, chunk.hash, generation))
        return -ENOENT;
    TRY(catalog_parts(&objects->catalog, NULL, &parts));
    VEC_SORT(&parts, place_compare_age);
    int error = -ENOENT;
    struct chunk_ref other = chunk;
    VEC_EACH (part, &parts) {
        if (hash_equal(part->home, chunk.home) || hash_equal(part->home, other.home))
            continue;
        other.home = part->home;
        int result = decode_at_home(reader, other, length, bytes, depth);
        if (result == 0)
            reader->stand_in = other.home;
        if (result == 0 || result == -ENOMEM || reader->steps > STEPS_MAX)
            return result;
        error = error_graver(error, result);
    }
    if (!reader->readers && error_graver(-EBADMSG, error) == -EBADMSG)
        shelves_note_lost(&objects->shelves, chunk.hash, generation);
    return -ENOENT;
}

static int decode(struct reader *reader, struct chunk_ref chunk, uint32_t length, uint8_t *bytes,
                  unsigned depth)
{
    int error = decode_at_home(reader, chunk, length, bytes, depth);
    if (!error || error == -ENOMEM || reader->reach == REACH_HOME || reader->steps > STEPS_MAX)
        return error;
    struct chunk_ref other = {chunk.hash, reader->stand_in};
    int result = decode_at_home(reader, other, length, bytes, depth);
    if (result < 0 && reader->reach == REACH_STORE)
        result = search(reader, chunk, length, bytes, depth);
    return result == 0 || result == -ENOMEM ? result : error;
}

static int start(struct reader *reader, enum reach reach, struct chunk_ref chunk, uint32_t length,
                 uint8_t *bytes)
{
    /* A damaged base spoils the result, so the bases need checking only to get round one. */
    reader->reach = REACH_HOME;
    reader->steps = 0;
    reader->hasty = true;
    int result = decode(reader, chunk, length, bytes, 0);
    reader->hasty = false;
    reader->reach = reach;
    reader->steps = 0;
    result = result == 0 ? 0 : decode(reader, chunk, length, bytes, 0);
    return result == -ENOENT ? -EBADMSG : result;
}

int reader_chunk(struct reader *reader, struct chunk_ref chunk, uint32_t length, uint8_t *bytes)
{
    struct catalog *catalog = &reader->objects->catalog;
    uint64_t generation;
    TRY(catalog_ready(catalog, &generation));
    for (int moves = 0; moves < MOVES_MAX; moves++) {
        if (start(reader, REACH_STAND_IN, chunk, length, bytes) == 0)
            return 0;
        pack_files_distrust(catalog);
        close_files(reader);
        if (!catalog_moved(catalog, &generation))
            break;
    }
    return start(reader, REACH_STORE, chunk, length, bytes);
}

int reader_chunk_at_home(struct reader *reader, struct chunk_ref chunk, uint32_t length,
                         uint8_t *bytes)
{
    return start(reader, REACH_HOME, chunk, length, bytes);
}

int reader_copy(struct reader *reader, const struct place *place, const struct chunk_entry *entry,
                uint8_t *bytes)
{
    reader->reach = REACH_HOME;
    reader->steps = 0;
    return decode_copy(reader, place, entry, bytes, 0);
}

int reader_entry(struct reader *reader, struct chunk_ref chunk, struct chunk_entry *entry)
{
    AUTO_SHELF struct shelf *shelf = NULL;
    TRY(shelf_get(&reader->objects->shelves, &reader->objects->catalog, chunk.home, &shelf));
    const struct shelved_chunk *copy = shelf_find(shelf, chunk.hash, reader->readers, NULL);
    if (!copy)
        return error_graver(-ENOENT, shelf->error);
    *entry = copy->entry;
    return 0;
}

int recipe_read(struct objects *objects, const struct place *place, const struct access *readers,
                recipe *pieces)
{
    if (place->kind != PART_RECIPE)
        return -ENOENT;
    AUTO_CLOSE int fd = catalog_open_pack(&objects->catalog, place);
    TRY(fd);
    if (readers) {
        struct access access;
        TRY(access_of(fd, &access));
        if (!access_same_readers(readers, &access))
            return -ENOENT;
    }
    struct part part;
    TRY(part_read(fd, place, &part));
    return part_recipe(fd, &part, pieces);
}

int recipe_load(struct objects *objects, struct hash hash, const struct access *readers,
                recipe *pieces)
{
    AUTO_VEC places parts = {0};
    TRY(catalog_parts(&objects->catalog, &hash, &parts));
    int error = -ENOENT;
    VEC_EACH (part, &parts) {
        int result = recipe_read(objects, part, readers, pieces);
        if (result == 0)
            return 0;
        error = error_graver(error, result);
    }
    return error == -ENOENT ? error_graver(error, catalog_unlisted(&objects->catalog)) : error;
}
