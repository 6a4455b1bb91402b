/* Each pass finds the chunks that are needed, and then rewrites the packs that hold others.
 *
 * A pruned content's chunk may be the base of a kept one. One pass encodes the kept chunk anew, and
 * the next finds the base unneeded. On a full disk a pass does what fits, cheapest first, and the
 * room that this frees lets the next go further. A pack that cannot be rewritten at all is
 * hollowed.
 */
#include "objects/collection/collection.h"

#include "objects/collection/hollow_pack.h"
#include "objects/collection/pack_merge.h"
#include "objects/collection/pack_rewrite.h"
#include "objects/packs/pack_folder.h"
#include "objects/packs/recipe.h"
#include "sys/disk.h"
#include "sys/room.h"

/* Whether two recipes of one content have the same readers. */
static bool is_packed_twice(struct objects *objects, const struct part_place *a,
                            const struct part_place *b)
{
    AUTO_CLOSE int fd = catalog_open_pack(&objects->catalog, a);
    AUTO_VEC recipe pieces = {0};
    struct access readers;
    return fd >= 0 && access_of(fd, &readers) == 0 &&
           recipe_read(&objects->catalog, b, &readers, &pieces) == 0;
}

/* From the catalog alone, as long as the answer is no. */
int objects_hold_garbage(struct objects *objects, const hashes *keep)
{
    AUTO_VEC part_places parts = {0};
    TRY(catalog_parts(&objects->catalog, NULL, &parts));
    const struct part_place *last_recipe = NULL;
    bool has_own = false;
    VEC_EACH (part, &parts) {
        if (part->kind == PART_SHARED)
            continue;
        has_own = true;
        if (!content_is_kept(keep, part->home))
            return true;
        if (part->kind != PART_RECIPE)
            continue;
        if (last_recipe && hash_equal(last_recipe->home, part->home) &&
            is_packed_twice(objects, part, last_recipe))
            return true;
        last_recipe = part;
    }
    return parts.count && !has_own;
}

struct collection {
    struct rewrite_rules rules;
    struct watched_pace watched;
    bool freed, rebased, bases_left;
    int error; /* the first that left a pack as it was */
};

/* Damage is for objects_audit(), and others' packs are for them. */
static int note_result(struct collection *collection, int result)
{
    if (result < 0 && result != -EBADMSG && result != -EACCES && result != -EPERM &&
        !collection->error)
        collection->error = result;
    return collection->watched.stopped;
}

/* The order in which packs are rewritten: those that only lose chunks, those with chunks that are
 * encoded anew, and those that hold the old bases of such chunks. */
enum stage { STAGE_TRIM, STAGE_REBASE, STAGE_BASES, STAGES };

static enum stage stage_of(const struct rewrite_outcome *outcome)
{
    if (outcome->rebases)
        return STAGE_REBASE;
    return outcome->holds_bases ? STAGE_BASES : STAGE_TRIM;
}

static int rewrite_all(struct collection *collection, const part_places *packs)
{
    struct catalog *catalog = &collection->rules.objects->catalog;
    VEC_EACH (pack, packs) {
        int result = pack_rewrite(&collection->rules, pack, 1);
        if (error_is_no_room(result) && pace_step(collection->rules.pace, 0) == 0 &&
            hollow_pack(catalog, collection->rules.needed, pack)) {
            room_settle(catalog_pack_dir(catalog));
            result = pack_rewrite(&collection->rules, pack, 1);
        }
        TRY(note_result(collection, result));
        collection->freed |= result >= 0;
        collection->rebased |= result > 0;
    }
    return 0;
}

static int sort_packs(struct collection *collection, part_places stages[STAGES])
{
    struct catalog *catalog = &collection->rules.objects->catalog;
    AUTO_VEC part_places packs = {0};
    TRY(catalog_packs(catalog, false, &packs));
    VEC_EACH (pack, &packs) {
        struct rewrite_outcome outcome;
        int result = pack_rewrite_outcome(&collection->rules, pack, &outcome);
        collection->bases_left |= result == 0 && outcome.holds_bases;
        if (result == 0 && outcome.empty)
            result = pack_folder_remove(catalog, pack, collection->rules.pace);
        else if (result == 0 && (outcome.changed || outcome.rebases))
            TRY(VEC_PUSH(&stages[stage_of(&outcome)], *pack));
        TRY(note_result(collection, result));
    }
    return catalog_refresh(catalog);
}

static int run_stages(struct collection *collection, part_places stages[STAGES])
{
    TRY(sort_packs(collection, stages));
    TRY(rewrite_all(collection, &stages[STAGE_TRIM]));
    TRY(rewrite_all(collection, &stages[STAGE_REBASE]));
    /* After new bases, the next pass will have more to take from these. */
    return collection->rebased ? 0 : rewrite_all(collection, &stages[STAGE_BASES]);
}

static int run_pass(struct collection *collection, const hashes *keep)
{
    CLEANUP(needed_chunks_free) struct needed_chunks needed;
    TRY(needed_chunks_find(&needed, &collection->rules.objects->catalog, keep,
                           collection->rules.pace));
    collection->rules.needed = &needed;
    collection->freed = collection->rebased = collection->bases_left = false;
    collection->error = 0;
    part_places stages[STAGES] = {0};
    int result = run_stages(collection, stages);
    for (size_t i = 0; i < STAGES; i++)
        VEC_FREE(&stages[i]);
    collection->rules.needed = NULL;
    return result;
}

int objects_merge_packs(struct objects *objects, const struct pace *pace)
{
    struct watched_pace watched;
    pace_watch(&watched, pace);
    int merged = pack_merge(objects, &watched.pace);
    TRY(watched.stopped);
    return error_is_no_room(merged) ? 0 : merged;
}

int objects_collect(struct objects *objects, const hashes *keep, const struct pace *pace)
{
    struct collection collection = {
        .rules = {.objects = objects, .pace = &collection.watched.pace}};
    pace_watch(&collection.watched, pace);
    TRY(objects_begin_upkeep(objects, collection.rules.pace));
    int garbage = objects_hold_garbage(objects, keep);
    TRY(garbage);
    if (garbage) {
        TRY(pack_folder_sync(&objects->catalog));
        /* One pass that only trimmed may free a base, or the room for new ones; two would not. */
        for (bool trimmed = false, again = true; again; trimmed = !collection.rebased) {
            TRY(run_pass(&collection, keep));
            again = collection.rebased || (collection.bases_left && collection.freed && !trimmed);
        }
        TRY(collection.error);
    }
    TRY(collection.watched.stopped);
    return objects_merge_packs(objects, pace);
}
