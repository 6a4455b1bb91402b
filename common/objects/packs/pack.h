/* The structure of pack files, as docs/pack-format.md describes them.
 *
 * A pack is a row of parts and a directory. A part belongs to one content, its home. It holds
 * chunks that this content brought, and the last part also its recipe: the list of all its chunks.
 * A chunk is found by its hash and its home, so no index of all chunks is ever needed.
 *
 * Everything read here is untrusted: what fails a checksum or a bound is -EBADMSG. */
#pragma once

#include "objects/codec/codec.h"
#include "objects/packs/pack_name.h"
#include "objects/stored_file.h"
#include "sys/access.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are read as they are stored");

#define CHAIN_MAX 4 /* bases below a chunk that is written */
/* Healing can put one chain on top of another, so longer ones are read than are written. */
#define CHAIN_READ_MAX 16
#define PART_CHUNKS_MAX ((size_t)1 << 16)
#define PIECES_MAX ((size_t)1 << 22)
#define PACK_PARTS_MAX ((size_t)1 << 16)

struct part_header {
    char magic[8];
    struct hash home;
    uint32_t kind, data_size, chunk_count, piece_count;
    uint64_t table_sum, recipe_sum, header_sum;
};

struct chunk_ref {
    struct hash hash, home;
};

struct chunk_entry {
    struct hash hash;
    struct chunk_ref base; /* zero if it has none */
    uint32_t offset, size; /* of the blob, within the part's data */
    uint32_t length, blob_sum;
};

struct piece {
    struct chunk_ref chunk;
    uint64_t label; /* as in struct cut */
    uint32_t length, reserved;
};

struct pack_trailer {
    uint64_t part_count;
    char magic[8];
};

_Static_assert(sizeof(struct part_header) == 64 && sizeof(struct chunk_entry) == 64 &&
                   sizeof(struct piece) == 48 && sizeof(struct pack_trailer) == 16,
               "the stored sizes");

#define PART_MAGIC "ckptprt1"
#define PACK_MAGIC "ckptpak1"

typedef VEC(struct chunk_entry) chunk_table;
typedef VEC(struct piece) recipe;

/* Appends the pack's parts. Returns 1 if its directory is damaged, and they were searched for. */
int pack_list(int fd, const struct part_place *pack, part_places *parts);

struct part {
    struct part_place place;
    struct part_header header;
};

uint64_t part_header_sum(const struct part_header *header);
uint64_t part_size(const struct part_header *header);
int part_read(int fd, const struct part_place *place, struct part *part);
/* These replace what `table` and `pieces` held. */
int part_table(int fd, const struct part *part, chunk_table *table);
int part_recipe(int fd, const struct part *part, recipe *pieces);
/* part_read() and part_table() in one. */
int part_read_table(int fd, const struct part_place *place, chunk_table *table);
/* Where the blob begins in its pack. */
uint64_t blob_offset(const struct part_place *place, const struct chunk_entry *entry);
/* These read a blob into BLOB_MAX bytes. Whoever decodes it has the chunk's hash for a check. */
int part_blob(int fd, const struct part_place *place, const struct chunk_entry *entry,
              uint8_t *blob);
int part_checked_blob(int fd, const struct part_place *place, const struct chunk_entry *entry,
                      uint8_t *blob);
uint32_t blob_sum(const uint8_t *blob, size_t size);

static inline bool chunk_has_base(const struct chunk_entry *entry)
{
    return !hash_equal(entry->base.hash, (struct hash){{0}});
}
