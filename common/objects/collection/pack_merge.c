/* Packs of like size are joined eight or more at a time, so a byte is copied only a few times. */
#include "objects/collection/pack_rewrite.h"
#include "objects/packs/pack_writer.h"

#define FAN_IN 8
#define SMALLEST_TIER (64 * KIB)
#define LARGEST_TIER (32 * MIB)
#define MERGED_BYTES (64 * MIB)

struct candidate {
    struct place pack;
    uint64_t size;
    size_t parts;
    size_t readers; /* an index into the classes */
};

struct candidates {
    VEC(struct candidate) packs;
    VEC(struct access) classes;
};

static void candidates_free(struct candidates *candidates)
{
    VEC_FREE(&candidates->packs);
    VEC_FREE(&candidates->classes);
}

static int consider(struct catalog *catalog, const struct place *pack, struct candidates *all)
{
    AUTO_CLOSE int fd = catalog_open_pack(catalog, pack);
    AUTO_VEC places parts = {0};
    struct stat status;
    struct access access;
    if (fd < 0 || fstat(fd, &status) < 0 || (uint64_t)status.st_size >= LARGEST_TIER ||
        access_of(fd, &access) < 0 || pack_list(fd, pack, &parts) != 0 ||
        parts.count > PACK_PARTS_MAX / FAN_IN)
        return 0;
    size_t readers = 0;
    while (readers < all->classes.count &&
           !access_same_readers(&all->classes.items[readers], &access))
        readers++;
    if (readers == all->classes.count)
        TRY(VEC_PUSH(&all->classes, access));
    return VEC_PUSH(&all->packs, (struct candidate){*pack, status.st_size, parts.count, readers});
}

/* Merges one group from among the packs of these readers with sizes in [least, limit). Returns
 * whether there was one. Those that it has dealt with get a size outside all tiers. */
static int merge_group(const struct sieve *sieve, struct candidates *all, size_t readers,
                       uint64_t least, uint64_t limit)
{
    struct catalog *catalog = &sieve->objects->catalog;
    AUTO_VEC VEC(struct candidate *) tier = {0};
    VEC_EACH (candidate, &all->packs)
        if (candidate->readers == readers && candidate->size >= least && candidate->size < limit)
            TRY(VEC_PUSH(&tier, candidate));
    if (tier.count < FAN_IN)
        return false;
    AUTO_VEC places group = {0};
    uint64_t size = 0, parts = 0;
    VEC_EACH (member, &tier) {
        struct candidate *candidate = *member;
        if (size >= MERGED_BYTES || (parts += candidate->parts) > PACK_PARTS_MAX)
            break;
        size += TAKE(candidate->size, UINT64_MAX);
        TRY(pace_step(sieve->pace, 0));
        if (pack_check(catalog, &candidate->pack, NULL) == 0)
            TRY(VEC_PUSH(&group, candidate->pack));
    }
    if (group.count > 1) {
        TRY(packs_sync(catalog));
        TRY(packs_rewrite(sieve, group.items, group.count));
    }
    return true;
}

int packs_merge(struct objects *objects, const struct pace *pace)
{
    AUTO_VEC places packs = {0};
    CLEANUP(candidates_free) struct candidates all = {0};
    TRY(catalog_packs(&objects->catalog, false, &packs));
    VEC_EACH (pack, &packs)
        if (pack->form == PACK_LISTED && packs.count >= FAN_IN)
            TRY(consider(&objects->catalog, pack, &all));
    struct sieve sieve = {.objects = objects, .pace = pace};
    for (size_t readers = 0; readers < all.classes.count; readers++)
        for (uint64_t least = 0, limit = SMALLEST_TIER; limit <= LARGEST_TIER;
             least = limit, limit *= FAN_IN)
            for (int more = true; more;)
                TRY(more = merge_group(&sieve, &all, readers, least, limit));
    return 0;
}
