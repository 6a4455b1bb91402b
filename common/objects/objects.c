#include "objects/loose.h"
#include "objects/objects_internal.h"

#include "sys/file.h"

int objects_open(int store, struct objects **opened)
{
    AUTO_FREE struct objects *objects = calloc(1, sizeof *objects);
    if (!objects)
        return -ENOMEM;
    TRY(catalog_init(&objects->catalog, store));
    pthread_mutex_init(&objects->lock, NULL);
    pthread_mutex_init(&objects->shelves.lock, NULL);
    pthread_mutex_init(&objects->cache.lock, NULL);
    pthread_cond_init(&objects->cache.filled, NULL);
    objects->cache.count = 64 * MIB / CHUNK_MAX;
    *opened = TAKE(objects, NULL);
    return 0;
}

void objects_expect_streams(struct objects *objects)
{
    objects->streaming = true;
    objects->cache.count = CACHE_SLOTS_MAX;
}

void objects_close(struct objects *objects)
{
    if (!objects)
        return;
    while (objects->spare_count)
        reader_free(objects->spare[--objects->spare_count]);
    pack_files_distrust(&objects->catalog);
    cache_free(&objects->cache);
    shelves_clear(&objects->shelves);
    catalog_free(&objects->catalog);
    free(objects);
}

int objects_refresh(struct objects *objects)
{
    shelves_clear(&objects->shelves);
    return catalog_refresh(&objects->catalog);
}

int objects_locate(struct objects *objects, struct hash hash, struct object_place *place)
{
    struct catalog *catalog = &objects->catalog;
    AUTO_VEC places parts = {0};
    AUTO_STRINGS strings names = {0};
    uint64_t generation;
    *place = (struct object_place){0};
    TRY(catalog_ready(catalog, &generation));
    TRY(catalog_parts(catalog, &hash, &parts));
    TRY(catalog_loose(catalog, hash, &names));
    VEC_EACH (part, &parts)
        place->packed |= part->kind == PART_RECIPE && part->form != PACK_UNFINISHED;
    VEC_EACH (name, &names) {
        struct stat status;
        if (fstatat(catalog_loose_dir(catalog), *name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
            place->loose++;
            place->shares_live |= status.st_nlink > 1;
        }
    }
    return 0;
}

int objects_open_loose(struct objects *objects, struct hash hash)
{
    AUTO_STRINGS strings names = {0};
    uint64_t generation;
    TRY(catalog_ready(&objects->catalog, &generation));
    TRY(catalog_loose(&objects->catalog, hash, &names));
    return names.count ? loose_open(&objects->catalog, names.items[0]) : -ENOENT;
}

static int open_any_copy(struct objects *objects, struct hash hash)
{
    struct catalog *catalog = &objects->catalog;
    AUTO_VEC places parts = {0};
    TRY(catalog_parts(catalog, &hash, &parts));
    VEC_EACH (part, &parts)
        if (part->kind == PART_RECIPE)
            return catalog_open_pack(catalog, part);
    return objects_open_loose(objects, hash);
}

int objects_access(struct objects *objects, struct hash hash, struct access *access)
{
    uint64_t generation;
    TRY(catalog_ready(&objects->catalog, &generation));
    AUTO_CLOSE int fd = open_any_copy(objects, hash);
    if (fd < 0 && catalog_moved(&objects->catalog, &generation))
        fd = open_any_copy(objects, hash);
    return fd < 0 ? fd : access_of(fd, access);
}
