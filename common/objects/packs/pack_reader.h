/* Reads packed chunks and recipes. A chunk that it returns fits its hash. One reader serves one
 * thread, and keeps the packs that it has read open until it is put back. */
#pragma once

#include "objects/packs/pack_file.h"

struct objects;

#define READER_FILES 8

struct reader {
    struct objects *objects;
    const struct access *readers; /* unless NULL, only packs with these readers count */
    bool cached;                  /* bases may come from the cache, and so hide damage */
    struct codec codec;
    uint8_t blob[BLOB_MAX];

    struct pack_file *files[READER_FILES];
    size_t opened;
    enum reach { REACH_HOME, REACH_STAND_IN, REACH_STORE } reach;
    bool hasty; /* only the end of a chain is checked */
    unsigned steps;
    struct hash stand_in; /* the home that last had a chunk which its own home lacked */
};

/* NULL without memory. */
struct reader *reader_get(struct objects *objects, const struct access *readers);
void reader_put(struct reader **reader);
#define AUTO_READER CLEANUP(reader_put)
void reader_free(struct reader *reader);

/* Follows packs that move. If the chunk's home has no intact copy, any other will do. */
int reader_chunk(struct reader *reader, struct chunk_ref chunk, uint32_t length, uint8_t *bytes);
/* Only by the references as they are written, which is what a new reference may rely on. */
int reader_chunk_at_home(struct reader *reader, struct chunk_ref chunk, uint32_t length,
                         uint8_t *bytes);
/* One particular copy, likewise. */
int reader_copy(struct reader *reader, const struct place *place, const struct chunk_entry *entry,
                uint8_t *bytes);
/* The chunk's newest entry in its home, or -ENOENT. */
int reader_entry(struct reader *reader, struct chunk_ref chunk, struct chunk_entry *entry);

/* The recipe in one part. -ENOENT if that has none, or has other readers. */
int recipe_read(struct objects *objects, const struct place *place, const struct access *readers,
                recipe *pieces);
/* The content's newest intact recipe, among the parts that the catalog knows. */
int recipe_load(struct objects *objects, struct hash hash, const struct access *readers,
                recipe *pieces);
