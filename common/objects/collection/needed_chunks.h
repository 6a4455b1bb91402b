/* Which chunks the kept contents need. A Bloom filter, so that its size is fixed: it may call a
 * dead chunk needed, which wastes a little room, and never the reverse.
 *
 * Chunks go by their hash alone, whatever the home, because a reader takes a chunk from any home.
 */
#pragma once

#include "objects/catalog.h"
#include "objects/objects.h"

enum chunk_need {
    CHUNK_UNNEEDED,
    CHUNK_BASE_ONLY, /* only as a base, until the chunks built on it are encoded anew */
    CHUNK_KEPT,
};

struct needed_chunks {
    const hashes *keep; /* the kept contents, sorted */
    uint64_t *bits;
};

/* Reads the tables and recipes of all parts. Free `needed` either way. */
int needed_chunks_find(struct needed_chunks *needed, struct catalog *catalog, const hashes *keep,
                       const struct pace *pace);
void needed_chunks_free(struct needed_chunks *needed);
enum chunk_need needed_chunks_get(const struct needed_chunks *needed, struct hash chunk);

static inline bool content_is_kept(const hashes *keep, struct hash content)
{
    return VEC_SEARCH(keep, &content, hash_compare) != NULL;
}
