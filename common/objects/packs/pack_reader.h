/* Reads packed chunks. A chunk that it returns fits its hash. A reader serves one thread, and keeps
 * the packs that it has read open until it is put back into its pool, which is thread-safe. */
#pragma once

#include "objects/packs/chunk_cache.h"
#include "objects/packs/chunk_index.h"
#include "objects/packs/pack_file.h"

#define READER_FILES 8
#define SPARE_READERS 16

/* What the readers of one store share. */
struct pack_reader_pool {
    struct catalog *catalog;
    struct chunk_index index;
    struct chunk_cache cache;
    bool streaming;       /* packs stay open for a while after their last reader */
    pthread_mutex_t lock; /* for `spare` */
    struct pack_reader *spare[SPARE_READERS];
    size_t spare_count;
};

/* `pool` starts zeroed. */
void pack_reader_pool_init(struct pack_reader_pool *pool, struct catalog *catalog);
void pack_reader_pool_free(struct pack_reader_pool *pool);

struct pack_reader {
    struct pack_reader_pool *pool;
    const struct access *readers; /* unless NULL, only packs with these readers count */
    bool cached;                  /* bases may come from the cache, and so hide damage */
    struct codec codec;
    uint8_t blob[BLOB_MAX];

    struct pack_file *files[READER_FILES];
    size_t opened;
    /* Where a chunk is looked for: in its home, also in `other_home`, or in every home. */
    enum reach { REACH_HOME, REACH_OTHER_HOME, REACH_STORE } reach;
    bool skips_base_checks; /* only the end of a chain is checked */
    unsigned steps;
    struct hash other_home; /* the home that last had a chunk which its own home lacked */
};

/* NULL without memory. */
struct pack_reader *pack_reader_get(struct pack_reader_pool *pool, const struct access *readers);
void pack_reader_put(struct pack_reader **reader);
#define AUTO_PACK_READER CLEANUP(pack_reader_put)

/* Follows packs that move. If the chunk's home has no intact copy, any other will do. */
int pack_reader_chunk(struct pack_reader *reader, struct chunk_ref chunk, uint32_t length,
                      uint8_t *bytes);
/* Only by the references as they are written, which is what a new reference may rely on. */
int pack_reader_chunk_at_home(struct pack_reader *reader, struct chunk_ref chunk, uint32_t length,
                              uint8_t *bytes);
/* One particular copy, likewise. */
int pack_reader_copy(struct pack_reader *reader, const struct part_place *place,
                     const struct chunk_entry *entry, uint8_t *bytes);
/* The chunk's newest entry in its home, or -ENOENT. */
int pack_reader_entry(struct pack_reader *reader, struct chunk_ref chunk,
                      struct chunk_entry *entry);
