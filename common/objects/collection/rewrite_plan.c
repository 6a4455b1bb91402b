#include "objects/collection/rewrite_plan.h"

#include "objects/packs/recipe.h"

void part_plan_free(struct part_plan *plan)
{
    VEC_FREE(&plan->chunks);
    VEC_FREE(&plan->pieces);
}

static enum chunk_need need_of(const struct rewrite_rules *rules, struct hash chunk)
{
    return rules->needed ? needed_chunks_get(rules->needed, chunk) : CHUNK_KEPT;
}

bool rewrite_rules_rebase(const struct rewrite_rules *rules, const struct chunk_entry *entry)
{
    return chunk_has_base(entry) && need_of(rules, entry->hash) == CHUNK_KEPT &&
           need_of(rules, entry->base.hash) != CHUNK_KEPT;
}

/* Healing and killed rewrites leave second copies. Of two, the older goes if the newer is good. */
static bool has_newer_copy(struct pack_reader *reader, const struct home_chunks *tables,
                           const struct part_place *place, struct hash hash, uint8_t *scratch)
{
    for (const struct indexed_chunk *copy = NULL;
         (copy = home_chunks_find(tables, hash, reader->readers, copy));) {
        const struct part_place *other = &tables->parts.items[copy->part].place;
        if (part_compare_age(other, place) < 0 &&
            pack_reader_copy(reader, other, &copy->entry, scratch) == 0)
            return true;
    }
    return false;
}

static bool has_newer_recipe(struct objects *objects, const part_places *siblings,
                             const struct part_place *place, const struct access *readers)
{
    AUTO_VEC recipe pieces = {0};
    VEC_EACH (other, siblings)
        if (part_compare_age(other, place) < 0 &&
            recipe_read(&objects->catalog, other, readers, &pieces) == 0)
            return true;
    return false;
}

static int choose_chunks(const struct rewrite_rules *rules, int fd, const struct access *readers,
                         const struct part_place *place, bool alone, struct part_plan *plan)
{
    struct objects *objects = rules->objects;
    AUTO_PACK_READER struct pack_reader *reader = pack_reader_get(&objects->pool, readers);
    AUTO_FREE uint8_t *scratch = alone ? NULL : malloc(CHUNK_MAX);
    AUTO_HOME_CHUNKS struct home_chunks *tables = NULL;
    if (!reader || (!alone && !scratch))
        return -ENOMEM;
    if (!alone)
        TRY(chunk_index_get(&objects->pool.index, place->home, &tables));
    size_t staying = 0;
    VEC_EACH (entry, &plan->chunks) {
        enum chunk_need need = need_of(rules, entry->hash);
        if (need == CHUNK_UNNEEDED ||
            (tables && has_newer_copy(reader, tables, place, entry->hash, scratch)))
            continue;
        int result = rules->drop_damaged ? part_checked_blob(fd, place, entry, reader->blob) : 0;
        if (result == -EBADMSG)
            continue;
        TRY(result);
        plan->holds_bases |= need == CHUNK_BASE_ONLY;
        plan->rebases |= rewrite_rules_rebase(rules, entry);
        plan->chunks.items[staying++] = *entry;
    }
    plan->changed |= staying != plan->chunks.count;
    plan->chunks.count = staying;
    return 0;
}

/* Passes over damage in a part that may be dropped. */
static int allow_damage(int result, bool droppable, struct part_plan *plan)
{
    if (result != -EBADMSG || !droppable)
        return result;
    plan->changed = true;
    return 0;
}

int part_plan_make(const struct rewrite_rules *rules, int fd, const struct access *readers,
                   const struct part_place *place, struct part_plan *plan)
{
    bool kept = !rules->needed || content_is_kept(rules->needed->keep, place->home);
    bool droppable = rules->drop_damaged || (!kept && place->kind != PART_SHARED);
    *plan = (struct part_plan){.kind = PART_CHUNKS};
    struct part part;
    int result = part_read(fd, place, &part);
    if (result < 0)
        return allow_damage(result, droppable, plan);
    AUTO_VEC part_places siblings = {0};
    TRY(catalog_parts(&rules->objects->catalog, &place->home, &siblings));
    TRY(allow_damage(part_table(fd, &part, &plan->chunks), droppable, plan));
    TRY(choose_chunks(rules, fd, readers, place, siblings.count <= 1, plan));

    if (!kept) {
        /* As PART_CHUNKS, it tells the next collection that there is work left. */
        plan->kind = plan->holds_bases ? PART_CHUNKS : PART_SHARED;
    } else if (place->kind != PART_RECIPE) {
        plan->kind = place->kind;
    } else if (!has_newer_recipe(rules->objects, &siblings, place, readers)) {
        result = part_recipe(fd, &part, &plan->pieces);
        TRY(allow_damage(result, droppable, plan));
        plan->kind = result == 0 ? PART_RECIPE : PART_CHUNKS;
    }
    plan->changed |= plan->kind != place->kind || part_plan_is_empty(plan);
    return 0;
}
