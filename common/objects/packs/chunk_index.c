#include "objects/packs/chunk_index.h"

#define BUDGET (32 * MIB)
/* Whatever their size, the homes of one chain must fit, or every chunk would load them anew. */
#define INDEXED_HOMES_MIN (CHAIN_MAX + 4)

void chunk_index_init(struct chunk_index *index, struct catalog *catalog)
{
    index->catalog = catalog;
    pthread_mutex_init(&index->lock, NULL);
}

static int compare_chunks(const void *left, const void *right)
{
    const struct indexed_chunk *a = left, *b = right;
    int order = hash_compare(&a->entry.hash, &b->entry.hash);
    return order ? order : ORDER(a->part, b->part);
}

static int index_part(struct home_chunks *tables, struct catalog *catalog,
                      const struct part_place *place)
{
    AUTO_CLOSE int fd = catalog_open_pack(catalog, place);
    TRY(fd);
    struct indexed_part indexed = {.place = *place};
    AUTO_VEC chunk_table table = {0};
    TRY(access_of(fd, &indexed.access));
    TRY(part_read_table(fd, place, &table));
    TRY(VEC_PUSH(&tables->parts, indexed));
    VEC_EACH (entry, &table)
        TRY(VEC_PUSH(&tables->chunks, (struct indexed_chunk){*entry, tables->parts.count - 1}));
    return 0;
}

static int load_home(struct catalog *catalog, struct hash home, uint64_t stamp,
                     struct home_chunks **loaded)
{
    AUTO_VEC part_places parts = {0};
    TRY(catalog_parts(catalog, &home, &parts));
    struct home_chunks *tables = *loaded = calloc(1, sizeof *tables);
    if (!tables)
        return -ENOMEM;
    tables->home = home;
    tables->stamp = stamp;
    tables->holders = 1;
    VEC_EACH (part, &parts)
        tables->error = error_to_report(tables->error, index_part(tables, catalog, part));
    VEC_SORT(&tables->chunks, compare_chunks);
    return 0;
}

void home_chunks_put(struct home_chunks **tables)
{
    if (*tables && --(*tables)->holders == 0) {
        VEC_FREE(&(*tables)->parts);
        VEC_FREE(&(*tables)->chunks);
        free(*tables);
    }
    *tables = NULL;
}

static void move_to_front(struct chunk_index *index, size_t position)
{
    struct home_chunks *tables = index->recent[position];
    memmove(index->recent + 1, index->recent, position * sizeof tables);
    index->recent[0] = tables;
}

static void keep_only(struct chunk_index *index, size_t count)
{
    while (index->count > count)
        home_chunks_put(&index->recent[--index->count]);
}

static void add_to_index(struct chunk_index *index, struct home_chunks *tables)
{
    keep_only(index, INDEXED_HOMES_MAX - 1);
    tables->holders++;
    index->recent[index->count] = tables;
    move_to_front(index, index->count++);
    size_t fitting = 0;
    for (uint64_t size = 0; fitting < index->count && size < BUDGET; fitting++)
        size += index->recent[fitting]->chunks.capacity * sizeof(struct indexed_chunk);
    keep_only(index, MAX(fitting, INDEXED_HOMES_MIN));
}

int chunk_index_get(struct chunk_index *index, struct hash home, struct home_chunks **tables)
{
    uint64_t stamp = catalog_stamp(index->catalog, home);
    LOCKED(&index->lock);
    for (size_t i = 0; i < index->count; i++) {
        if (index->recent[i]->stamp == stamp && hash_equal(index->recent[i]->home, home)) {
            move_to_front(index, i);
            *tables = index->recent[0];
            (*tables)->holders++;
            return 0;
        }
    }
    TRY(load_home(index->catalog, home, stamp, tables));
    /* Any other error may pass. */
    if (!(*tables)->error || (*tables)->error == -EBADMSG || (*tables)->error == -EACCES)
        add_to_index(index, *tables);
    return 0;
}

void chunk_index_clear(struct chunk_index *index)
{
    LOCKED(&index->lock);
    keep_only(index, 0);
    memset(index->lost, 0, sizeof index->lost);
}

const struct indexed_chunk *home_chunks_find(const struct home_chunks *tables, struct hash hash,
                                             const struct access *readers,
                                             const struct indexed_chunk *previous)
{
    const struct indexed_chunk *chunks = tables->chunks.items;
    size_t i = previous ? (size_t)(previous - chunks) + 1
                        : VEC_COUNT_BEFORE(&tables->chunks, &hash, hash_compare);
    for (; i < tables->chunks.count && hash_equal(chunks[i].entry.hash, hash); i++)
        if (!readers || access_same_readers(readers, &tables->parts.items[chunks[i].part].access))
            return &chunks[i];
    return NULL;
}

void chunk_index_note_lost(struct chunk_index *index, struct hash hash, uint64_t generation)
{
    LOCKED(&index->lock);
    index->lost[hash.bytes[0] % LOST_CHUNKS_MAX].hash = hash;
    index->lost[hash.bytes[0] % LOST_CHUNKS_MAX].generation = generation;
}

bool chunk_index_is_lost(struct chunk_index *index, struct hash hash, uint64_t generation)
{
    LOCKED(&index->lock);
    return index->lost[hash.bytes[0] % LOST_CHUNKS_MAX].generation == generation &&
           hash_equal(index->lost[hash.bytes[0] % LOST_CHUNKS_MAX].hash, hash);
}
