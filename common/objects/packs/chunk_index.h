/* The chunk index. It is held one home at a time: a shelf is the tables of all parts of one home,
 * and only recently used shelves stay in memory, so memory does not grow with the store.
 * Thread-safe. */
#pragma once

#include "objects/catalog.h"

#define SHELVES_MAX 256
#define LOST_MAX 64

struct shelved_part {
    struct place place;
    struct access access;
};

struct shelved_chunk {
    struct chunk_entry entry;
    uint32_t part;
};

/* Never changes while it is held. */
struct shelf {
    struct hash home;
    VEC(struct shelved_part) parts;   /* the readable ones, newest first */
    VEC(struct shelved_chunk) chunks; /* by hash, then by part */
    int error;                        /* why another part is not among them, or 0 */
    uint64_t stamp;
    _Atomic unsigned holders;
};

struct shelves {
    pthread_mutex_t lock;
    struct shelf *recent[SHELVES_MAX]; /* the last used first */
    size_t count;
    /* Chunks that a search of the whole store did not find, in that generation of the catalog. */
    struct {
        struct hash hash;
        uint64_t generation;
    } lost[LOST_MAX];
};

int shelf_get(struct shelves *shelves, struct catalog *catalog, struct hash home,
              struct shelf **shelf);
void shelf_put(struct shelf **shelf);
#define AUTO_SHELF CLEANUP(shelf_put)
/* Forgets everything that was read. */
void shelves_clear(struct shelves *shelves);

/* The next copy of a chunk after `previous` (or the first), or NULL. Unless `readers` is NULL, only
 * copies in packs with those readers count. */
const struct shelved_chunk *shelf_find(const struct shelf *shelf, struct hash hash,
                                       const struct access *readers,
                                       const struct shelved_chunk *previous);

void shelves_note_lost(struct shelves *shelves, struct hash hash, uint64_t generation);
bool shelves_know_lost(struct shelves *shelves, struct hash hash, uint64_t generation);
