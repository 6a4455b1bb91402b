/* Where chunks were lately seen, for deduplication. Its size is fixed, so it forgets: that costs
 * a second copy of a chunk and nothing else. An answer is a hint, to be checked. Thread-safe. */
#pragma once

#include "objects/objects_internal.h"

struct known_chunk {
    struct chunk_ref chunk;
    uint64_t ingest; /* the number of the ingest that stored it, or 0 */
};

struct known {
    pthread_mutex_t lock;
    struct known_chunk *slots;
};

/* Starts with the chunks of the contents that were packed last. Free it either way. */
int known_init(struct known *known, struct objects *objects);
void known_free(struct known *known);
void known_add(struct known *known, struct chunk_ref chunk, uint64_t ingest);
bool known_find(struct known *known, struct hash hash, struct known_chunk *found);
