#include "objects/packs/pack_reader.h"

/* Bounds the work that cycles and many copies can cause. */
#define STEPS_MAX 128

void pack_reader_pool_init(struct pack_reader_pool *pool, struct catalog *catalog)
{
    pool->catalog = catalog;
    chunk_index_init(&pool->index, catalog);
    chunk_cache_init(&pool->cache);
    pthread_mutex_init(&pool->lock, NULL);
}

static void free_reader(struct pack_reader *reader)
{
    codec_free(&reader->codec);
    free(reader);
}

void pack_reader_pool_free(struct pack_reader_pool *pool)
{
    while (pool->spare_count)
        free_reader(pool->spare[--pool->spare_count]);
    pack_files_invalidate(pool->catalog);
    chunk_cache_free(&pool->cache);
    chunk_index_clear(&pool->index);
}

struct pack_reader *pack_reader_get(struct pack_reader_pool *pool, const struct access *readers)
{
    LOCKED(&pool->lock);
    struct pack_reader *reader =
        pool->spare_count ? pool->spare[--pool->spare_count] : calloc(1, sizeof *reader);
    if (reader) {
        reader->pool = pool;
        reader->readers = readers;
        reader->cached = false;
    }
    return reader;
}

static void close_files(struct pack_reader *reader)
{
    for (size_t i = 0; i < MIN(reader->opened, READER_FILES); i++)
        pack_file_put(reader->files[i], reader->pool->streaming);
    reader->opened = 0;
}

void pack_reader_put(struct pack_reader **taken)
{
    struct pack_reader *reader = *taken;
    if (!reader)
        return;
    *taken = NULL;
    close_files(reader);
    struct pack_reader_pool *pool = reader->pool;
    LOCKED(&pool->lock);
    if (pool->spare_count < SPARE_READERS)
        pool->spare[pool->spare_count++] = reader;
    else
        free_reader(reader);
}

static int open_file(struct pack_reader *reader, const struct part_place *pack,
                     struct pack_file **file)
{
    for (size_t i = 0; i < MIN(reader->opened, READER_FILES); i++)
        if (pack_file_is(*file = reader->files[i], pack))
            return 0;
    TRY(pack_file_get(reader->pool->catalog, pack, file));
    size_t slot = reader->opened % READER_FILES;
    if (reader->opened++ >= READER_FILES)
        pack_file_put(reader->files[slot], reader->pool->streaming);
    reader->files[slot] = *file;
    return 0;
}

static int decode_chunk(struct pack_reader *reader, struct chunk_ref chunk, uint32_t length,
                        uint8_t *bytes, unsigned depth);

static int decode_copy(struct pack_reader *reader, const struct part_place *place,
                       const struct chunk_entry *entry, uint8_t *bytes, unsigned depth)
{
    if (depth > CHAIN_READ_MAX || ++reader->steps > STEPS_MAX)
        return -EBADMSG;
    bool delta = chunk_has_base(entry);
    if (delta && !(reader->cached && chunk_cache_copy_base(&reader->pool->cache, entry->base.hash,
                                                           entry->length, bytes)))
        TRY(decode_chunk(reader, entry->base, entry->length, bytes, depth + 1));
    struct pack_file *file;
    TRY(open_file(reader, place, &file));
    TRY(pack_file_blob(file, place, entry, reader->blob));
    TRY(blob_decode(&reader->codec, reader->blob, entry->size, delta, bytes, entry->length));
    if (depth && reader->skips_base_checks)
        return 0;
    return hash_equal(hash_bytes(bytes, entry->length), entry->hash) ? 0 : -EBADMSG;
}

static int decode_at_home(struct pack_reader *reader, struct chunk_ref chunk, uint32_t length,
                          uint8_t *bytes, unsigned depth)
{
    AUTO_HOME_CHUNKS struct home_chunks *tables = NULL;
    TRY(chunk_index_get(&reader->pool->index, chunk.home, &tables));
    int error = error_to_report(-ENOENT, tables->error);
    for (const struct indexed_chunk *copy = NULL;
         (copy = home_chunks_find(tables, chunk.hash, reader->readers, copy));) {
        if (copy->entry.length != length)
            continue;
        int result =
            decode_copy(reader, &tables->parts.items[copy->part].place, &copy->entry, bytes, depth);
        if (result == 0)
            return 0;
        error = error_to_report(error, result);
    }
    return error;
}

/* A content that was packed anew holds chunks that others still look for in a damaged home. */
static int search_all_homes(struct pack_reader *reader, struct chunk_ref chunk, uint32_t length,
                            uint8_t *bytes, unsigned depth)
{
    struct pack_reader_pool *pool = reader->pool;
    AUTO_VEC part_places parts = {0};
    uint64_t generation;
    TRY(catalog_ready(pool->catalog, &generation));
    if (chunk_index_is_lost(&pool->index, chunk.hash, generation))
        return -ENOENT;
    TRY(catalog_parts(pool->catalog, NULL, &parts));
    VEC_SORT(&parts, part_compare_age);
    int error = -ENOENT;
    struct chunk_ref other = chunk;
    VEC_EACH (part, &parts) {
        if (hash_equal(part->home, chunk.home) || hash_equal(part->home, other.home))
            continue;
        other.home = part->home;
        int result = decode_at_home(reader, other, length, bytes, depth);
        if (result == 0)
            reader->other_home = other.home;
        if (result == 0 || result == -ENOMEM || reader->steps > STEPS_MAX)
            return result;
        error = error_to_report(error, result);
    }
    if (!reader->readers && error_to_report(-EBADMSG, error) == -EBADMSG)
        chunk_index_note_lost(&pool->index, chunk.hash, generation);
    return -ENOENT;
}

static int decode_chunk(struct pack_reader *reader, struct chunk_ref chunk, uint32_t length,
                        uint8_t *bytes, unsigned depth)
{
    int error = decode_at_home(reader, chunk, length, bytes, depth);
    if (!error || error == -ENOMEM || reader->reach == REACH_HOME || reader->steps > STEPS_MAX)
        return error;
    struct chunk_ref other = {chunk.hash, reader->other_home};
    int result = decode_at_home(reader, other, length, bytes, depth);
    if (result < 0 && reader->reach == REACH_STORE)
        result = search_all_homes(reader, chunk, length, bytes, depth);
    return result == 0 || result == -ENOMEM ? result : error;
}

static int decode_within(struct pack_reader *reader, enum reach reach, struct chunk_ref chunk,
                         uint32_t length, uint8_t *bytes)
{
    /* A damaged base spoils the result, so the bases need checking only to get round one. */
    reader->reach = REACH_HOME;
    reader->steps = 0;
    reader->skips_base_checks = true;
    int result = decode_chunk(reader, chunk, length, bytes, 0);
    reader->skips_base_checks = false;
    reader->reach = reach;
    reader->steps = 0;
    if (result < 0)
        result = decode_chunk(reader, chunk, length, bytes, 0);
    return result == -ENOENT ? -EBADMSG : result;
}

int pack_reader_chunk(struct pack_reader *reader, struct chunk_ref chunk, uint32_t length,
                      uint8_t *bytes)
{
    struct catalog *catalog = reader->pool->catalog;
    uint64_t generation;
    TRY(catalog_ready(catalog, &generation));
    for (int moves = 0; moves < MOVES_MAX; moves++) {
        if (decode_within(reader, REACH_OTHER_HOME, chunk, length, bytes) == 0)
            return 0;
        pack_files_invalidate(catalog);
        close_files(reader);
        if (!catalog_changed(catalog, &generation))
            break;
    }
    return decode_within(reader, REACH_STORE, chunk, length, bytes);
}

int pack_reader_chunk_at_home(struct pack_reader *reader, struct chunk_ref chunk, uint32_t length,
                              uint8_t *bytes)
{
    return decode_within(reader, REACH_HOME, chunk, length, bytes);
}

int pack_reader_copy(struct pack_reader *reader, const struct part_place *place,
                     const struct chunk_entry *entry, uint8_t *bytes)
{
    reader->reach = REACH_HOME;
    reader->steps = 0;
    return decode_copy(reader, place, entry, bytes, 0);
}

int pack_reader_entry(struct pack_reader *reader, struct chunk_ref chunk, struct chunk_entry *entry)
{
    AUTO_HOME_CHUNKS struct home_chunks *tables = NULL;
    TRY(chunk_index_get(&reader->pool->index, chunk.home, &tables));
    const struct indexed_chunk *copy = home_chunks_find(tables, chunk.hash, reader->readers, NULL);
    if (!copy)
        return error_to_report(-ENOENT, tables->error);
    *entry = copy->entry;
    return 0;
}
