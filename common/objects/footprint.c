#include "objects/footprint.h"

#include "objects/objects_internal.h"

uint64_t objects_footprint(struct objects *objects, struct hash hash)
{
    AUTO_VEC part_places parts = {0};
    uint64_t generation, bytes = 0;
    if (catalog_ready(&objects->catalog, &generation) < 0 ||
        catalog_parts(&objects->catalog, &hash, &parts) < 0)
        return 0;
    VEC_EACH (place, &parts) {
        struct part part;
        AUTO_CLOSE int fd = catalog_open_pack(&objects->catalog, place);
        bytes += fd >= 0 && part_read(fd, place, &part) == 0 ? part_size(&part.header) : 0;
    }
    struct stat status;
    AUTO_CLOSE int loose = bytes ? -1 : objects_open_loose(objects, hash, false);
    return loose >= 0 && fstat(loose, &status) == 0 ? (uint64_t)status.st_blocks * 512 : bytes;
}

int objects_list_bases(struct objects *objects, hashes *homes)
{
    AUTO_VEC part_places parts = {0};
    AUTO_VEC chunk_table table = {0};
    TRY(objects_refresh(objects));
    TRY(catalog_parts(&objects->catalog, NULL, &parts));
    VEC_EACH (part, &parts) {
        AUTO_CLOSE int fd = catalog_open_pack(&objects->catalog, part);
        if (fd < 0 || part_read_table(fd, part, &table) < 0)
            continue;
        VEC_EACH (entry, &table)
            if (chunk_has_base(entry) && !hash_equal(entry->base.home, part->home) &&
                !(homes->count && hash_equal(*VEC_LAST(homes), entry->base.home)))
                TRY(VEC_PUSH(homes, entry->base.home));
    }
    VEC_SORT(homes, hash_compare);
    return 0;
}
