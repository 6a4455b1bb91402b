/* Where chunks were lately seen, for deduplication. Its size is fixed, so it forgets: that costs
 * a second copy of a chunk and nothing else. An answer is a hint, to be checked. Thread-safe. */
#pragma once

#include "objects/catalog.h"

struct recent_chunk {
    struct chunk_ref chunk;
    uint64_t encoding; /* the number of the content_encode() that stored it, or 0 */
};

struct recent_chunks {
    pthread_mutex_t lock;
    struct recent_chunk *slots;
};

/* Starts with the chunks of the contents that were packed last. Free it either way. */
int recent_chunks_init(struct recent_chunks *recent, struct catalog *catalog);
void recent_chunks_free(struct recent_chunks *recent);
void recent_chunks_add(struct recent_chunks *recent, struct chunk_ref chunk, uint64_t encoding);
bool recent_chunks_find(struct recent_chunks *recent, struct hash hash, struct recent_chunk *found);
