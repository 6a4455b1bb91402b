/* objects_collect(): passes of marking and sweeping.
 *
 * A pruned content's chunk may be the base of a kept one. One pass encodes the kept chunk anew, and
 * the next finds the base unneeded. On a full disk a pass does what fits, cheapest first, and the
 * room that this frees lets the next go further. */
#include "objects/collection/pack_rewrite.h"
#include "objects/packs/pack_writer.h"
#include "objects/whole_content.h"

/* Whether two recipes of one content have the same readers. */
static bool is_packed_twice(struct objects *objects, const struct place *a, const struct place *b)
{
    AUTO_CLOSE int fd = catalog_open_pack(&objects->catalog, a);
    AUTO_VEC recipe pieces = {0};
    struct access readers;
    return fd >= 0 && access_of(fd, &readers) == 0 &&
           recipe_read(objects, b, &readers, &pieces) == 0;
}

/* From the catalog alone, as long as the answer is no. */
static int has_garbage(struct objects *objects, const hashes *keep)
{
    AUTO_VEC places parts = {0};
    TRY(catalog_parts(&objects->catalog, NULL, &parts));
    const struct place *last_recipe = NULL;
    bool has_own = false;
    VEC_EACH (part, &parts) {
        if (part->kind == PART_SHARED)
            continue;
        has_own = true;
        if (!is_kept(keep, part->home))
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

struct sweep {
    struct sieve sieve;
    struct watched_pace watched;
    bool freed, rebased, bases_left;
    int error; /* the first that left a pack as it was */
};

/* Damage is for objects_audit(), and others' packs are for them. */
static int carry_on(struct sweep *sweep, int result)
{
    if (result < 0 && result != -EBADMSG && result != -EACCES && result != -EPERM && !sweep->error)
        sweep->error = result;
    return sweep->watched.stopped;
}

enum stage { STAGE_TRIM, STAGE_REBASE, STAGE_BASES, STAGES };

static int rewrite_all(struct sweep *sweep, const places *packs)
{
    VEC_EACH (pack, packs) {
        int result = packs_rewrite(&sweep->sieve, pack, 1);
        TRY(carry_on(sweep, result));
        sweep->freed |= result >= 0;
        sweep->rebased |= result > 0;
    }
    return 0;
}

static int sort_packs(struct sweep *sweep, places stages[STAGES])
{
    struct catalog *catalog = &sweep->sieve.objects->catalog;
    AUTO_VEC places packs = {0};
    TRY(catalog_packs(catalog, false, &packs));
    VEC_EACH (pack, &packs) {
        struct directory_scan scanned;
        int result = pack_survey(&sweep->sieve, pack, &scanned);
        sweep->bases_left |= result == 0 && scanned.holds_bases;
        if (result == 0 && scanned.empty)
            result = pack_remove(catalog, pack, sweep->sieve.pace);
        else if (result == 0 && (scanned.changed || scanned.rebases))
            TRY(VEC_PUSH(&stages[scanned.rebases       ? STAGE_REBASE
                                 : scanned.holds_bases ? STAGE_BASES
                                                       : STAGE_TRIM],
                         *pack));
        TRY(carry_on(sweep, result));
    }
    return catalog_refresh(catalog);
}

static int run_stages(struct sweep *sweep, places stages[STAGES])
{
    TRY(sort_packs(sweep, stages));
    TRY(rewrite_all(sweep, &stages[STAGE_TRIM]));
    TRY(rewrite_all(sweep, &stages[STAGE_REBASE]));
    /* After new bases, the next pass will have more to take from these. */
    return sweep->rebased ? 0 : rewrite_all(sweep, &stages[STAGE_BASES]);
}

static int run_pass(struct sweep *sweep, const hashes *keep)
{
    CLEANUP(marks_free) struct marks marks;
    TRY(marks_make(&marks, sweep->sieve.objects, keep, sweep->sieve.pace));
    sweep->sieve.marks = &marks;
    sweep->freed = sweep->rebased = sweep->bases_left = false;
    sweep->error = 0;
    places stages[STAGES] = {0};
    int result = run_stages(sweep, stages);
    for (size_t i = 0; i < STAGES; i++)
        VEC_FREE(&stages[i]);
    sweep->sieve.marks = NULL;
    return result;
}

int objects_collect(struct objects *objects, const hashes *keep, const struct pace *pace)
{
    struct sweep sweep = {.sieve = {.objects = objects, .pace = &sweep.watched.pace}};
    pace_watch(&sweep.watched, pace);
    TRY(packs_tidy(objects, sweep.sieve.pace));
    int garbage = has_garbage(objects, keep);
    TRY(garbage);
    if (garbage) {
        TRY(packs_sync(&objects->catalog));
        /* One pass that only trimmed may free a base, or the room for new ones; two would not. */
        for (bool trimmed = false, again = true; again; trimmed = !sweep.rebased) {
            TRY(run_pass(&sweep, keep));
            again = sweep.rebased || (sweep.bases_left && sweep.freed && !trimmed);
        }
        TRY(sweep.error);
    }
    int merged = packs_merge(objects, sweep.sieve.pace);
    TRY(sweep.watched.stopped);
    return merged == -ENOSPC || merged == -EDQUOT ? 0 : merged;
}
