/* Finds where a chunk is stored. The index is read one home at a time, from the tables of all parts
 * of that home. Only the homes that were used lately stay in memory, so memory does not grow with
 * the store. Thread-safe. */
#pragma once

#include "objects/catalog.h"

#define INDEXED_HOMES_MAX 256
#define LOST_CHUNKS_MAX 64

struct indexed_part {
    struct part_place place;
    struct access access;
};

struct indexed_chunk {
    struct chunk_entry entry;
    uint32_t part;
};

/* Never changes while it is held. */
struct home_chunks {
    struct hash home;
    VEC(struct indexed_part) parts;   /* the readable ones, newest first */
    VEC(struct indexed_chunk) chunks; /* by hash, then by part */
    int error;                        /* why another part is not among them, or 0 */
    uint64_t stamp;
    _Atomic unsigned holders;
};

struct chunk_index {
    struct catalog *catalog;
    pthread_mutex_t lock;
    struct home_chunks *recent[INDEXED_HOMES_MAX]; /* the last used first */
    size_t count;
    /* Chunks that a search of the whole store did not find, in that generation of the catalog. */
    struct {
        struct hash hash;
        uint64_t generation;
    } lost[LOST_CHUNKS_MAX];
};

/* `index` starts zeroed. */
void chunk_index_init(struct chunk_index *index, struct catalog *catalog);
/* Holds the home's chunks until home_chunks_put(). */
int chunk_index_get(struct chunk_index *index, struct hash home, struct home_chunks **tables);
void home_chunks_put(struct home_chunks **tables);
#define AUTO_HOME_CHUNKS CLEANUP(home_chunks_put)
/* Forgets everything that was read. */
void chunk_index_clear(struct chunk_index *index);

/* The next copy of a chunk after `previous` (or the first), or NULL. Unless `readers` is NULL, only
 * copies in packs with those readers count. */
const struct indexed_chunk *home_chunks_find(const struct home_chunks *tables, struct hash hash,
                                             const struct access *readers,
                                             const struct indexed_chunk *previous);

void chunk_index_note_lost(struct chunk_index *index, struct hash hash, uint64_t generation);
bool chunk_index_is_lost(struct chunk_index *index, struct hash hash, uint64_t generation);
