#include "objects/collection/needed_chunks.h"

/* Lines of 512 bits, 64 MiB in all: wrong about 1 chunk in 10^7 for 1 TB, and 1 in 200 for 10. */
#define LINES ((size_t)1 << 20)
#define LINE_WORDS 8

/* Whether the mark was there. It is one bit in each word of a line. */
static bool probe(const struct marks *marks, struct hash chunk, enum need need, bool set)
{
    uint64_t words[2];
    memcpy(words, &chunk, sizeof words);
    uint64_t *line = marks->bits + words[0] % LINES * LINE_WORDS;
    uint64_t choice = need == NEED_KEPT ? words[1] : ~words[1];
    bool marked = true;
    for (size_t i = 0; i < LINE_WORDS; i++, choice >>= 6) {
        uint64_t bit = (uint64_t)1 << (choice & 63);
        marked = marked && line[i] & bit;
        if (set)
            line[i] |= bit;
    }
    return marked;
}

enum need marks_need(const struct marks *marks, struct hash chunk)
{
    return probe(marks, chunk, NEED_KEPT, false)   ? NEED_KEPT
           : probe(marks, chunk, NEED_BASE, false) ? NEED_BASE
                                                   : NEED_NONE;
}

/* What is damaged names nothing, and packs of other readers name nothing in ours. */
static int tolerate(int result)
{
    return result == -EBADMSG || result == -EACCES ? 0 : result;
}

static int read_table(struct objects *objects, const struct place *place, chunk_table *table)
{
    table->count = 0;
    AUTO_CLOSE int fd = catalog_open_pack(&objects->catalog, place);
    TRY(fd);
    struct part part;
    TRY(part_read(fd, place, &part));
    return part_table(fd, &part, table);
}

/* A kept content's own chunks stay even while its recipe is lost, which may yet be brought back. */
static int mark_kept(struct marks *marks, struct objects *objects, const struct place *place)
{
    AUTO_VEC chunk_table table = {0};
    AUTO_VEC recipe pieces = {0};
    TRY(tolerate(read_table(objects, place, &table)));
    if (place->kind == PART_RECIPE)
        TRY(tolerate(recipe_read(objects, place, NULL, &pieces)));
    VEC_EACH (entry, &table)
        probe(marks, entry->hash, NEED_KEPT, true);
    VEC_EACH (piece, &pieces)
        probe(marks, piece->chunk.hash, NEED_KEPT, true);
    return 0;
}

/* Returns how many marks are new. */
static int mark_bases(struct marks *marks, struct objects *objects, const struct place *place)
{
    AUTO_VEC chunk_table table = {0};
    TRY(tolerate(read_table(objects, place, &table)));
    int added = 0;
    VEC_EACH (entry, &table)
        if (chunk_has_base(entry) && marks_need(marks, entry->hash) != NEED_NONE &&
            marks_need(marks, entry->base.hash) == NEED_NONE)
            added += !probe(marks, entry->base.hash, NEED_BASE, true);
    return added;
}

int marks_make(struct marks *marks, struct objects *objects, const hashes *keep,
               const struct pace *pace)
{
    *marks = (struct marks){keep, calloc(LINES * LINE_WORDS, sizeof *marks->bits)};
    if (!marks->bits)
        return -ENOMEM;
    AUTO_VEC places parts = {0};
    TRY(tolerate(catalog_unlisted(&objects->catalog)));
    TRY(catalog_parts(&objects->catalog, NULL, &parts));
    VEC_SORT(&parts, place_compare_age);
    VEC_EACH (part, &parts) {
        TRY(pace_step(pace, 0));
        if (is_kept(keep, part->home))
            TRY(mark_kept(marks, objects, part));
    }
    for (bool first = true, growing = true; TAKE(growing, false); first = false) {
        VEC_EACH (part, &parts) {
            if (!first && is_kept(keep, part->home))
                continue;
            int added = mark_bases(marks, objects, part);
            TRY(added);
            TRY(pace_step(pace, 0));
            growing |= added > 0;
        }
    }
    return 0;
}

void marks_free(struct marks *marks)
{
    free(TAKE(marks->bits, NULL));
}
