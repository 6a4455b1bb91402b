/* Writes a pack, part by part, under a hidden name. A zeroed writer has no pack. */
#pragma once

#include "objects/catalog.h"
#include "objects/write_behind.h"

/* A pack below this size is listed, not named, and so can be merged with others. */
#define PACK_SMALL (4 * MIB)

struct pack_writer {
    struct catalog *catalog; /* NULL while there is no pack */
    struct part_place pack;
    struct access readers; /* as asked for; the file may have got fewer */
    int fd;
    int lost; /* an error after which nothing that was written can be trusted */
    struct write_behind behind;
    uint64_t size;     /* of the ended parts */
    uint64_t reserved; /* the file may have blocks up to here */
    VEC(struct part_header) parts;
    /* The part being written. */
    chunk_table table;
    uint64_t data_size, raw_size;
    const uint8_t *blobs_end; /* in the caller's memory */
    size_t unwritten;         /* of the bytes before that */
};

int pack_writer_begin(struct pack_writer *writer, struct catalog *catalog,
                      const struct access *readers, uint64_t serial);
/* Sets the entry's offset. The blob must stay as it is until pack_writer_write(), so that those
 * that lie side by side take one system call. */
int pack_writer_add(struct pack_writer *writer, struct chunk_entry entry, const uint8_t *blob);
int pack_writer_write(struct pack_writer *writer);
/* Ends the part, reads it back and checks it. `pieces` is NULL unless it is a PART_RECIPE.
 * Tells its place within the unfinished pack. */
int pack_writer_end_part(struct pack_writer *writer, struct hash home, enum part_kind kind,
                         const recipe *pieces, struct part_place *place);
void pack_writer_drop_part(struct pack_writer *writer);
/* Makes the ended parts durable under the pack's name, which it leaves in `writer->pack`, and
 * refreshes the catalog. Either way the writer has no pack afterwards. */
int pack_writer_publish(struct pack_writer *writer);
void pack_writer_abandon(struct pack_writer *writer);
