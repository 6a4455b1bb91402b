#include "objects/packs/chunk_index.h"

#define BUDGET (32 * MIB)
/* Whatever their size, the shelves of one chain must fit, or every chunk would load them anew. */
#define SHELVES_MIN (CHAIN_MAX + 4)

static int compare_chunks(const void *left, const void *right)
{
    const struct shelved_chunk *a = left, *b = right;
    int order = hash_compare(&a->entry.hash, &b->entry.hash);
    return order ? order : ORDER(a->part, b->part);
}

static int shelve_part(struct shelf *shelf, struct catalog *catalog, const struct place *place)
{
    AUTO_CLOSE int fd = catalog_open_pack(catalog, place);
    TRY(fd);
    struct part part;
    struct shelved_part shelved = {.place = *place};
    AUTO_VEC chunk_table table = {0};
    TRY(access_of(fd, &shelved.access));
    TRY(part_read(fd, place, &part));
    TRY(part_table(fd, &part, &table));
    TRY(VEC_PUSH(&shelf->parts, shelved));
    VEC_EACH (entry, &table)
        TRY(VEC_PUSH(&shelf->chunks, (struct shelved_chunk){*entry, shelf->parts.count - 1}));
    return 0;
}

static int load(struct catalog *catalog, struct hash home, uint64_t stamp, struct shelf **loaded)
{
    AUTO_VEC places parts = {0};
    TRY(catalog_parts(catalog, &home, &parts));
    struct shelf *shelf = *loaded = calloc(1, sizeof *shelf);
    if (!shelf)
        return -ENOMEM;
    shelf->home = home;
    shelf->stamp = stamp;
    shelf->holders = 1;
    VEC_EACH (part, &parts)
        shelf->error = error_graver(shelf->error, shelve_part(shelf, catalog, part));
    VEC_SORT(&shelf->chunks, compare_chunks);
    return 0;
}

void shelf_put(struct shelf **shelf)
{
    if (*shelf && --(*shelf)->holders == 0) {
        VEC_FREE(&(*shelf)->parts);
        VEC_FREE(&(*shelf)->chunks);
        free(*shelf);
    }
    *shelf = NULL;
}

static void move_to_front(struct shelves *shelves, size_t index)
{
    struct shelf *shelf = shelves->recent[index];
    memmove(shelves->recent + 1, shelves->recent, index * sizeof shelf);
    shelves->recent[0] = shelf;
}

static void keep_only(struct shelves *shelves, size_t count)
{
    while (shelves->count > count)
        shelf_put(&shelves->recent[--shelves->count]);
}

static void remember(struct shelves *shelves, struct shelf *shelf)
{
    keep_only(shelves, SHELVES_MAX - 1);
    shelf->holders++;
    shelves->recent[shelves->count] = shelf;
    move_to_front(shelves, shelves->count++);
    size_t fitting = 0;
    for (uint64_t size = 0; fitting < shelves->count && size < BUDGET; fitting++)
        size += shelves->recent[fitting]->chunks.capacity * sizeof(struct shelved_chunk);
    keep_only(shelves, MAX(fitting, SHELVES_MIN));
}

int shelf_get(struct shelves *shelves, struct catalog *catalog, struct hash home,
              struct shelf **shelf)
{
    uint64_t stamp = catalog_stamp(catalog, home);
    LOCKED(&shelves->lock);
    for (size_t i = 0; i < shelves->count; i++) {
        if (shelves->recent[i]->stamp == stamp && hash_equal(shelves->recent[i]->home, home)) {
            move_to_front(shelves, i);
            *shelf = shelves->recent[0];
            (*shelf)->holders++;
            return 0;
        }
    }
    TRY(load(catalog, home, stamp, shelf));
    /* Any other error may pass. */
    if (!(*shelf)->error || (*shelf)->error == -EBADMSG || (*shelf)->error == -EACCES)
        remember(shelves, *shelf);
    return 0;
}

void shelves_clear(struct shelves *shelves)
{
    LOCKED(&shelves->lock);
    keep_only(shelves, 0);
    memset(shelves->lost, 0, sizeof shelves->lost);
}

const struct shelved_chunk *shelf_find(const struct shelf *shelf, struct hash hash,
                                       const struct access *readers,
                                       const struct shelved_chunk *previous)
{
    const struct shelved_chunk *chunks = shelf->chunks.items;
    size_t i = previous ? (size_t)(previous - chunks) + 1
                        : VEC_COUNT_BEFORE(&shelf->chunks, &hash, hash_compare);
    for (; i < shelf->chunks.count && hash_equal(chunks[i].entry.hash, hash); i++)
        if (!readers || access_same_readers(readers, &shelf->parts.items[chunks[i].part].access))
            return &chunks[i];
    return NULL;
}

void shelves_note_lost(struct shelves *shelves, struct hash hash, uint64_t generation)
{
    LOCKED(&shelves->lock);
    shelves->lost[hash.bytes[0] % LOST_MAX].hash = hash;
    shelves->lost[hash.bytes[0] % LOST_MAX].generation = generation;
}

bool shelves_know_lost(struct shelves *shelves, struct hash hash, uint64_t generation)
{
    LOCKED(&shelves->lock);
    return shelves->lost[hash.bytes[0] % LOST_MAX].generation == generation &&
           hash_equal(shelves->lost[hash.bytes[0] % LOST_MAX].hash, hash);
}
