#include "objects/packing/recent_chunks.h"

#include "objects/packs/recipe.h"

#define SLOTS ((size_t)1 << 19)
#define WAYS 8
#define RECENT_CONTENTS 32
#define RECENT_CHUNKS (SLOTS / 4)

int recent_chunks_init(struct recent_chunks *recent, struct catalog *catalog)
{
    *recent =
        (struct recent_chunks){PTHREAD_MUTEX_INITIALIZER, calloc(SLOTS, sizeof *recent->slots)};
    if (!recent->slots)
        return -ENOMEM;
    AUTO_VEC part_places parts = {0};
    AUTO_VEC recipe pieces = {0};
    TRY(catalog_parts(catalog, NULL, &parts));
    VEC_SORT(&parts, part_compare_age);
    size_t contents = 0, chunks = 0;
    VEC_EACH (part, &parts) {
        if (recipe_read(catalog, part, NULL, &pieces) < 0)
            continue;
        struct recent_chunk newer;
        VEC_EACH (piece, &pieces)
            if (!recent_chunks_find(recent, piece->chunk.hash, &newer))
                recent_chunks_add(recent, piece->chunk, 0);
        if (++contents == RECENT_CONTENTS || (chunks += pieces.count) >= RECENT_CHUNKS)
            break;
    }
    return 0;
}

void recent_chunks_free(struct recent_chunks *recent)
{
    free(TAKE(recent->slots, NULL));
}

/* The slot that has the chunk, else an empty one, else any. */
static struct recent_chunk *slot_for(const struct recent_chunks *recent, struct hash hash)
{
    uint64_t bits;
    memcpy(&bits, hash.bytes, sizeof bits);
    struct recent_chunk *set = recent->slots + bits % (SLOTS / WAYS) * WAYS;
    for (struct recent_chunk *slot = set; slot < set + WAYS; slot++)
        if (hash_equal(slot->chunk.hash, hash) || hash_equal(slot->chunk.hash, (struct hash){{0}}))
            return slot;
    return set + hash.bytes[sizeof bits] % WAYS;
}

void recent_chunks_add(struct recent_chunks *recent, struct chunk_ref chunk, uint64_t encoding)
{
    LOCKED(&recent->lock);
    *slot_for(recent, chunk.hash) = (struct recent_chunk){chunk, encoding};
}

bool recent_chunks_find(struct recent_chunks *recent, struct hash hash, struct recent_chunk *found)
{
    LOCKED(&recent->lock);
    *found = *slot_for(recent, hash);
    return hash_equal(found->chunk.hash, hash);
}
