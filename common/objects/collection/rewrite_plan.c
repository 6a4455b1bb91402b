#include "objects/collection/rewrite_plan.h"

void part_plan_free(struct part_plan *plan)
{
    VEC_FREE(&plan->chunks);
    VEC_FREE(&plan->pieces);
}

static enum need need_of(const struct sieve *sieve, struct hash chunk)
{
    return sieve->marks ? marks_need(sieve->marks, chunk) : NEED_KEPT;
}

bool sieve_rebases(const struct sieve *sieve, const struct chunk_entry *entry)
{
    return chunk_has_base(entry) && need_of(sieve, entry->hash) == NEED_KEPT &&
           need_of(sieve, entry->base.hash) != NEED_KEPT;
}

/* Healing and killed rewrites leave second copies. Of two, the older goes if the newer is good. */
static bool has_newer_copy(struct reader *reader, const struct shelf *shelf,
                           const struct place *place, struct hash hash, uint8_t *scratch)
{
    for (const struct shelved_chunk *copy = NULL;
         (copy = shelf_find(shelf, hash, reader->readers, copy));) {
        const struct place *other = &shelf->parts.items[copy->part].place;
        if (place_compare_age(other, place) < 0 &&
            reader_copy(reader, other, &copy->entry, scratch) == 0)
            return true;
    }
    return false;
}

static bool has_newer_recipe(struct objects *objects, const places *siblings,
                             const struct place *place, const struct access *readers)
{
    AUTO_VEC recipe pieces = {0};
    VEC_EACH (other, siblings)
        if (place_compare_age(other, place) < 0 &&
            recipe_read(objects, other, readers, &pieces) == 0)
            return true;
    return false;
}

static int sift_chunks(const struct sieve *sieve, int fd, const struct access *readers,
                       const struct place *place, bool alone, struct part_plan *plan)
{
    struct objects *objects = sieve->objects;
    AUTO_READER struct reader *reader = reader_get(objects, readers);
    AUTO_FREE uint8_t *scratch = alone ? NULL : malloc(CHUNK_MAX);
    AUTO_SHELF struct shelf *shelf = NULL;
    if (!reader || (!alone && !scratch))
        return -ENOMEM;
    if (!alone)
        TRY(shelf_get(&objects->shelves, &objects->catalog, place->home, &shelf));
    size_t staying = 0;
    VEC_EACH (entry, &plan->chunks) {
        enum need need = need_of(sieve, entry->hash);
        if (need == NEED_NONE ||
            (shelf && has_newer_copy(reader, shelf, place, entry->hash, scratch)))
            continue;
        int result = sieve->drop_damaged ? part_checked_blob(fd, place, entry, reader->blob) : 0;
        if (result == -EBADMSG)
            continue;
        TRY(result);
        plan->holds_bases |= need == NEED_BASE;
        plan->rebases |= sieve_rebases(sieve, entry);
        plan->chunks.items[staying++] = *entry;
    }
    plan->changed |= staying != plan->chunks.count;
    plan->chunks.count = staying;
    return 0;
}

/* Passes over damage that the sieve lets go. */
static int excuse(int result, bool droppable, struct part_plan *plan)
{
    if (result != -EBADMSG || !droppable)
        return result;
    plan->changed = true;
    return 0;
}

int plan_part(const struct sieve *sieve, int fd, const struct access *readers,
              const struct place *place, struct part_plan *plan)
{
    bool kept = !sieve->marks || is_kept(sieve->marks->keep, place->home);
    bool droppable = sieve->drop_damaged || (!kept && place->kind != PART_SHARED);
    *plan = (struct part_plan){.kind = PART_CHUNKS};
    struct part part;
    int result = part_read(fd, place, &part);
    if (result < 0)
        return excuse(result, droppable, plan);
    AUTO_VEC places siblings = {0};
    TRY(catalog_parts(&sieve->objects->catalog, &place->home, &siblings));
    TRY(excuse(part_table(fd, &part, &plan->chunks), droppable, plan));
    TRY(sift_chunks(sieve, fd, readers, place, siblings.count <= 1, plan));

    if (!kept) {
        /* As PART_CHUNKS, it tells the next collection that there is work left. */
        plan->kind = plan->holds_bases ? PART_CHUNKS : PART_SHARED;
    } else if (place->kind != PART_RECIPE) {
        plan->kind = place->kind;
    } else if (!has_newer_recipe(sieve->objects, &siblings, place, readers)) {
        TRY(excuse(result = part_recipe(fd, &part, &plan->pieces), droppable, plan));
        plan->kind = result == 0 ? PART_RECIPE : PART_CHUNKS;
    }
    plan->changed |= plan->kind != place->kind || part_plan_is_empty(plan);
    return 0;
}
