/* The names and the structure of pack files, as docs/pack-format.md describes them.
 *
 * A pack is a row of parts and a directory. A part belongs to one content, its home. It holds
 * chunks that this content brought, and the last part also its recipe: the list of all its chunks.
 * A chunk is found by its hash and its home, so no index of all chunks is ever needed.
 *
 * Everything read here is untrusted: what fails a checksum or a bound is -EBADMSG. */
#pragma once

#include "objects/codec/codec.h"
#include "sys/access.h"
#include "sys/containers/vec.h"
#include "sys/hash/hash.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "records are read as they are stored");

#define CHAIN_MAX 4
/* Healing can put one chain on top of another, so longer ones are read than are written. */
#define DEPTH_MAX 16
#define PART_CHUNKS_MAX ((size_t)1 << 16)
#define PIECES_MAX ((size_t)1 << 22)
#define PACK_PARTS_MAX ((size_t)1 << 16)

enum part_kind {
    PART_RECIPE = 'r', /* ends with its content's recipe */
    PART_CHUNKS = 'c', /* chunks only */
    PART_SHARED = 's', /* what other contents still use of one that was pruned */
};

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

enum pack_form {
    PACK_UNFINISHED,
    PACK_LISTED, /* its directory tells what it holds */
    PACK_NAMED,  /* one large part, whose home and kind the name tells */
};

/* Where a part lies. It also stands for the part's whole pack. Has no padding. */
struct place {
    uint64_t serial, nonce;
    struct hash home;
    uint64_t offset;
    uint32_t kind, form;
};

typedef VEC(struct place) places;

struct pack_name {
    char text[72];
};

struct pack_name pack_name(const struct place *pack);
bool pack_name_parse(const char *name, struct place *pack);
/* For qsort: by pack, oldest first. */
int pack_compare(const void *a, const void *b);
/* For qsort: by pack and then by offset, newest first. */
int place_compare_age(const void *a, const void *b);

/* For any file of the store: one that is not regular, or that ends early, is -EBADMSG. */
int stored_open(int dir, const char *name);
int stored_read(int fd, void *bytes, size_t length, uint64_t offset);

/* Appends the pack's parts. Returns 1 if its directory is damaged and they had to be searched for.
 */
int pack_list(int fd, const struct place *pack, places *parts);

struct part {
    struct place place;
    struct part_header header;
};

uint64_t part_header_sum(const struct part_header *header);
uint64_t part_size(const struct part_header *header);
int part_read(int fd, const struct place *place, struct part *part);
/* These replace what `table` and `pieces` held. */
int part_table(int fd, const struct part *part, chunk_table *table);
int part_recipe(int fd, const struct part *part, recipe *pieces);
/* Where the blob begins in its pack. */
uint64_t blob_offset(const struct place *place, const struct chunk_entry *entry);
/* These read a blob into BLOB_MAX bytes. Whoever decodes it has the chunk's hash for a check. */
int part_blob(int fd, const struct place *place, const struct chunk_entry *entry, uint8_t *blob);
int part_checked_blob(int fd, const struct place *place, const struct chunk_entry *entry,
                      uint8_t *blob);
uint32_t blob_sum(const uint8_t *blob, size_t size);
/* Reads a whole part, and checks every checksum. */
int part_check(int fd, const struct place *place);

static inline bool chunk_has_base(const struct chunk_entry *entry)
{
    return !hash_equal(entry->base.hash, (struct hash){{0}});
}

/* Of two reasons why copies could not be read, the one to report. */
int error_graver(int a, int b);
