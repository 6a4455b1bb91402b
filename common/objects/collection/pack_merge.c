#include "objects/collection/pack_merge.h"

#include "objects/collection/pack_rewrite.h"
#include "objects/packs/pack_check.h"
#include "objects/packs/pack_folder.h"

#define FAN_IN 8
#define SMALLEST_TIER (64 * KIB)
#define LARGEST_TIER (32 * MIB)
#define MERGED_BYTES (64 * MIB)

struct candidate {
    struct part_place pack;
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

static int add_candidate(struct catalog *catalog, const struct part_place *pack,
                         struct candidates *all)
{
    AUTO_CLOSE int fd = catalog_open_pack(catalog, pack);
    AUTO_VEC part_places parts = {0};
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
static int merge_group(const struct rewrite_rules *rules, struct candidates *all, size_t readers,
                       uint64_t least, uint64_t limit)
{
    struct catalog *catalog = &rules->objects->catalog;
    AUTO_VEC VEC(struct candidate *) tier = {0};
    VEC_EACH (candidate, &all->packs)
        if (candidate->readers == readers && candidate->size >= least && candidate->size < limit)
            TRY(VEC_PUSH(&tier, candidate));
    if (tier.count < FAN_IN)
        return false;
    AUTO_VEC part_places group = {0};
    uint64_t size = 0, parts = 0;
    VEC_EACH (member, &tier) {
        struct candidate *candidate = *member;
        if (size >= MERGED_BYTES || (parts += candidate->parts) > PACK_PARTS_MAX)
            break;
        size += TAKE(candidate->size, UINT64_MAX);
        TRY(pace_step(rules->pace, 0));
        if (pack_check(catalog, &candidate->pack, NULL) == 0)
            TRY(VEC_PUSH(&group, candidate->pack));
    }
    if (group.count > 1) {
        TRY(pack_folder_sync(catalog));
        TRY(pack_rewrite(rules, group.items, group.count));
    }
    return true;
}

int pack_merge(struct objects *objects, const struct pace *pace)
{
    AUTO_VEC part_places packs = {0};
    CLEANUP(candidates_free) struct candidates all = {0};
    TRY(catalog_packs(&objects->catalog, false, &packs));
    VEC_EACH (pack, &packs)
        if (pack->form == PACK_LISTED && packs.count >= FAN_IN)
            TRY(add_candidate(&objects->catalog, pack, &all));
    struct rewrite_rules rules = {.objects = objects, .pace = pace};
    for (size_t readers = 0; readers < all.classes.count; readers++) {
        for (uint64_t least = 0, limit = SMALLEST_TIER; limit <= LARGEST_TIER;) {
            int merged = merge_group(&rules, &all, readers, least, limit);
            TRY(merged);
            if (!merged) {
                least = limit;
                limit *= FAN_IN;
            }
        }
    }
    return 0;
}
