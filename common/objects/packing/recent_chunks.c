#include "objects/packing/recent_chunks.h"

#define SLOTS ((size_t)1 << 19)
#define WAYS 8
#define RECENT_CONTENTS 32
#define RECENT_CHUNKS (SLOTS / 4)

int known_init(struct known *known, struct objects *objects)
{
    *known = (struct known){PTHREAD_MUTEX_INITIALIZER, calloc(SLOTS, sizeof *known->slots)};
    if (!known->slots)
        return -ENOMEM;
    AUTO_VEC places parts = {0};
    AUTO_VEC recipe pieces = {0};
    TRY(catalog_parts(&objects->catalog, NULL, &parts));
    VEC_SORT(&parts, place_compare_age);
    size_t contents = 0, chunks = 0;
    VEC_EACH (part, &parts) {
        if (recipe_read(objects, part, NULL, &pieces) < 0)
            continue;
        struct known_chunk newer;
        VEC_EACH (piece, &pieces)
            if (!known_find(known, piece->chunk.hash, &newer))
                known_add(known, piece->chunk, 0);
        if (++contents == RECENT_CONTENTS || (chunks += pieces.count) >= RECENT_CHUNKS)
            break;
    }
    return 0;
}

void known_free(struct known *known)
{
    free(TAKE(known->slots, NULL));
}

/* The slot that has the chunk, else an empty one, else any. */
static struct known_chunk *slot_for(const struct known *known, struct hash hash)
{
    uint64_t bits;
    memcpy(&bits, hash.bytes, sizeof bits);
    struct known_chunk *set = known->slots + bits % (SLOTS / WAYS) * WAYS;
    for (struct known_chunk *slot = set; slot < set + WAYS; slot++)
        if (hash_equal(slot->chunk.hash, hash) || hash_equal(slot->chunk.hash, (struct hash){{0}}))
            return slot;
    return set + hash.bytes[sizeof bits] % WAYS;
}

void known_add(struct known *known, struct chunk_ref chunk, uint64_t ingest)
{
    LOCKED(&known->lock);
    *slot_for(known, chunk.hash) = (struct known_chunk){chunk, ingest};
}

bool known_find(struct known *known, struct hash hash, struct known_chunk *found)
{
    LOCKED(&known->lock);
    *found = *slot_for(known, hash);
    return hash_equal(found->chunk.hash, hash);
}
