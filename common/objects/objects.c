#include "objects/objects.h"

#include "objects/loose.h"
#include "objects/objects_internal.h"
#include "objects/packs/pack_folder.h"
#include "sys/file.h"

int objects_open(int store, struct objects **opened)
{
    AUTO_FREE struct objects *objects = calloc(1, sizeof *objects);
    if (!objects)
        return -ENOMEM;
    TRY(catalog_init(&objects->catalog, store));
    pack_reader_pool_init(&objects->pool, &objects->catalog);
    *opened = TAKE(objects, NULL);
    return 0;
}

void objects_expect_streams(struct objects *objects)
{
    objects->pool.streaming = true;
    objects->pool.cache.count = CACHE_SLOTS_MAX;
}

void objects_close(struct objects *objects)
{
    if (!objects)
        return;
    pack_reader_pool_free(&objects->pool);
    catalog_free(&objects->catalog);
    free(objects);
}

int objects_refresh(struct objects *objects)
{
    chunk_index_clear(&objects->pool.index);
    return catalog_refresh(&objects->catalog);
}

int objects_begin_upkeep(struct objects *objects, const struct pace *pace)
{
    TRY(objects_refresh(objects));
    AUTO_VEC part_places packs = {0};
    TRY(catalog_packs(&objects->catalog, true, &packs));
    VEC_EACH (pack, &packs) {
        TRY(pace_step(pace, 0));
        pack_folder_remove(&objects->catalog, pack, NULL);
    }
    return packs.count ? catalog_refresh(&objects->catalog) : 0;
}

int objects_locate(struct objects *objects, struct hash hash, struct content_place *place)
{
    struct catalog *catalog = &objects->catalog;
    AUTO_VEC part_places parts = {0};
    AUTO_STRINGS strings names = {0};
    uint64_t generation;
    *place = (struct content_place){0};
    TRY(catalog_ready(catalog, &generation));
    TRY(catalog_parts(catalog, &hash, &parts));
    TRY(catalog_loose(catalog, hash, &names));
    VEC_EACH (part, &parts)
        place->packed |= part->kind == PART_RECIPE && part->form != PACK_UNFINISHED;
    VEC_EACH (name, &names)
        place->loose += file_exists_at(catalog_loose_dir(catalog), *name);
    return 0;
}

int objects_open_loose(struct objects *objects, struct hash hash, bool afresh)
{
    AUTO_STRINGS strings names = {0};
    uint64_t generation;
    TRY(catalog_ready(&objects->catalog, &generation));
    TRY(catalog_loose(&objects->catalog, hash, &names));
    if (!names.count && afresh) {
        TRY(catalog_refresh_loose(&objects->catalog));
        TRY(catalog_loose(&objects->catalog, hash, &names));
    }
    return names.count ? loose_open(&objects->catalog, names.items[0]) : -ENOENT;
}

static int open_any_copy(struct objects *objects, struct hash hash)
{
    struct catalog *catalog = &objects->catalog;
    AUTO_VEC part_places parts = {0};
    TRY(catalog_parts(catalog, &hash, &parts));
    VEC_EACH (part, &parts)
        if (part->kind == PART_RECIPE)
            return catalog_open_pack(catalog, part);
    return objects_open_loose(objects, hash, false);
}

int objects_access(struct objects *objects, struct hash hash, struct access *access)
{
    uint64_t generation;
    TRY(catalog_ready(&objects->catalog, &generation));
    AUTO_CLOSE int fd = open_any_copy(objects, hash);
    if (fd < 0 && catalog_changed(&objects->catalog, &generation))
        fd = open_any_copy(objects, hash);
    return fd < 0 ? fd : access_of(fd, access);
}
