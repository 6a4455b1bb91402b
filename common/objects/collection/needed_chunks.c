#include "objects/collection/needed_chunks.h"

#include "objects/packs/recipe.h"

/* Blocks of 512 bits, 64 MiB in all: wrong about 1 chunk in 10^7 for 1 TB, and 1 in 200 for 10. */
#define BLOCKS ((size_t)1 << 20)
#define BLOCK_WORDS 8

/* Whether the mark was there. It is one bit in each word of a block. */
static bool test_and_mark(const struct needed_chunks *needed, struct hash chunk,
                          enum chunk_need need, bool set)
{
    uint64_t words[2];
    memcpy(words, &chunk, sizeof words);
    uint64_t *block = needed->bits + words[0] % BLOCKS * BLOCK_WORDS;
    uint64_t choice = need == CHUNK_KEPT ? words[1] : ~words[1];
    bool marked = true;
    for (size_t i = 0; i < BLOCK_WORDS; i++, choice >>= 6) {
        uint64_t bit = (uint64_t)1 << (choice & 63);
        marked = marked && block[i] & bit;
        if (set)
            block[i] |= bit;
    }
    return marked;
}

enum chunk_need needed_chunks_get(const struct needed_chunks *needed, struct hash chunk)
{
    return test_and_mark(needed, chunk, CHUNK_KEPT, false)        ? CHUNK_KEPT
           : test_and_mark(needed, chunk, CHUNK_BASE_ONLY, false) ? CHUNK_BASE_ONLY
                                                                  : CHUNK_UNNEEDED;
}

/* What is damaged names nothing, and packs of other readers name nothing in ours. */
static int ignore_unreadable(int result)
{
    return result == -EBADMSG || result == -EACCES ? 0 : result;
}

static int read_table(struct catalog *catalog, const struct part_place *place, chunk_table *table)
{
    table->count = 0;
    AUTO_CLOSE int fd = catalog_open_pack(catalog, place);
    TRY(fd);
    return part_read_table(fd, place, table);
}

/* A kept content's own chunks stay even while its recipe is lost, which may yet be brought back. */
static int mark_kept(struct needed_chunks *needed, struct catalog *catalog,
                     const struct part_place *place)
{
    AUTO_VEC chunk_table table = {0};
    AUTO_VEC recipe pieces = {0};
    TRY(ignore_unreadable(read_table(catalog, place, &table)));
    if (place->kind == PART_RECIPE)
        TRY(ignore_unreadable(recipe_read(catalog, place, NULL, &pieces)));
    VEC_EACH (entry, &table)
        test_and_mark(needed, entry->hash, CHUNK_KEPT, true);
    VEC_EACH (piece, &pieces)
        test_and_mark(needed, piece->chunk.hash, CHUNK_KEPT, true);
    return 0;
}

/* Returns how many bases it has newly marked. */
static int mark_bases(struct needed_chunks *needed, struct catalog *catalog,
                      const struct part_place *place)
{
    AUTO_VEC chunk_table table = {0};
    TRY(ignore_unreadable(read_table(catalog, place, &table)));
    int added = 0;
    VEC_EACH (entry, &table)
        if (chunk_has_base(entry) && needed_chunks_get(needed, entry->hash) != CHUNK_UNNEEDED &&
            needed_chunks_get(needed, entry->base.hash) == CHUNK_UNNEEDED)
            added += !test_and_mark(needed, entry->base.hash, CHUNK_BASE_ONLY, true);
    return added;
}

int needed_chunks_find(struct needed_chunks *needed, struct catalog *catalog, const hashes *keep,
                       const struct pace *pace)
{
    *needed = (struct needed_chunks){keep, calloc(BLOCKS * BLOCK_WORDS, sizeof *needed->bits)};
    if (!needed->bits)
        return -ENOMEM;
    AUTO_VEC part_places parts = {0};
    TRY(ignore_unreadable(catalog_unlisted(catalog)));
    TRY(catalog_parts(catalog, NULL, &parts));
    VEC_SORT(&parts, part_compare_age);
    VEC_EACH (part, &parts) {
        TRY(pace_step(pace, 0));
        if (content_is_kept(keep, part->home))
            TRY(mark_kept(needed, catalog, part));
    }
    /* A base may have a base of its own, so go on until a pass finds no new one. */
    for (bool first = true, growing = true; growing; first = false) {
        growing = false;
        VEC_EACH (part, &parts) {
            if (!first && content_is_kept(keep, part->home))
                continue;
            int added = mark_bases(needed, catalog, part);
            TRY(added);
            TRY(pace_step(pace, 0));
            growing |= added > 0;
        }
    }
    return 0;
}

void needed_chunks_free(struct needed_chunks *needed)
{
    free(TAKE(needed->bits, NULL));
}
