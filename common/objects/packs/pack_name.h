/* The names of pack files, as docs/pack-format.md describes them, and the order that they give to
 * packs and parts. A name never stands for other bytes, so what was read under it stays true. */
#pragma once

#include "sys/containers/vec.h"
#include "sys/hash/hash.h"

enum part_kind {
    PART_RECIPE = 'r', /* ends with its content's recipe */
    PART_CHUNKS = 'c', /* chunks only */
    PART_SHARED = 's', /* what other contents still use of one that was pruned */
};

static inline bool part_kind_is_known(uint32_t kind)
{
    return kind == PART_RECIPE || kind == PART_CHUNKS || kind == PART_SHARED;
}

enum pack_form {
    PACK_UNFINISHED,
    PACK_LISTED, /* its directory tells what it holds */
    PACK_NAMED,  /* one large part, whose home and kind the name tells */
};

/* Where a part lies. It also stands for the part's whole pack. Has no padding. */
struct part_place {
    uint64_t serial, nonce;
    struct hash home;
    uint64_t offset;
    uint32_t kind, form;
};

typedef VEC(struct part_place) part_places;

struct pack_name {
    char text[72];
};

struct pack_name pack_name(const struct part_place *pack);
bool pack_name_parse(const char *name, struct part_place *pack);
/* For qsort: by pack, oldest first. */
int pack_compare(const void *a, const void *b);
/* For qsort: by pack and then by offset, newest first. */
int part_compare_age(const void *a, const void *b);
