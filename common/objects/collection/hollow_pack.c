#include "objects/collection/hollow_pack.h"

#include "sys/file.h"

/* Such a part keeps collections coming back until its pack has been replaced. */
static bool may_have_holes(const struct needed_chunks *needed, const struct part_place *part)
{
    return part->kind != PART_SHARED && !content_is_kept(needed->keep, part->home);
}

static bool punch(int fd, uint64_t start, uint64_t end)
{
    return end > start && fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)start,
                                    (off_t)(end - start)) == 0;
}

static bool hollow_part(int fd, const struct needed_chunks *needed, const struct part_place *part)
{
    AUTO_VEC chunk_table table = {0};
    if (part_read_table(fd, part, &table) < 0)
        return false;
    bool any = false;
    uint64_t start = 0, end = 0;
    VEC_EACH (entry, &table) {
        if (needed_chunks_get(needed, entry->hash) != CHUNK_UNNEEDED)
            continue;
        if (blob_offset(part, entry) != end) {
            any |= punch(fd, start, end);
            start = blob_offset(part, entry);
        }
        end = blob_offset(part, entry) + entry->size;
    }
    return punch(fd, start, end) || any;
}

bool hollow_pack(struct catalog *catalog, const struct needed_chunks *needed,
                 const struct part_place *pack)
{
    AUTO_VEC part_places parts = {0};
    struct stat status;
    AUTO_CLOSE int fd = file_open_at(catalog_pack_dir(catalog), pack_name(pack).text,
                                     O_RDWR | O_NOFOLLOW | O_NONBLOCK, 0);
    /* A second link is a copy of the store, which may need all of it. */
    if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || status.st_nlink != 1 ||
        pack_list(fd, pack, &parts) != 0)
        return false;
    bool any = false;
    VEC_EACH (part, &parts)
        any |= may_have_holes(needed, part) && hollow_part(fd, needed, part);
    return any;
}

static int check_needed_blobs(int fd, const struct needed_chunks *needed,
                              const struct part_place *place)
{
    struct part part;
    AUTO_VEC chunk_table table = {0};
    AUTO_VEC recipe pieces = {0};
    AUTO_FREE uint8_t *blob = malloc(BLOB_MAX);
    if (!blob)
        return -ENOMEM;
    TRY(part_read(fd, place, &part));
    TRY(part_table(fd, &part, &table));
    TRY(part_recipe(fd, &part, &pieces));
    VEC_EACH (entry, &table)
        if (!may_have_holes(needed, place) ||
            needed_chunks_get(needed, entry->hash) != CHUNK_UNNEEDED)
            TRY(part_checked_blob(fd, place, entry, blob));
    return 0;
}

bool pack_is_only_hollow(struct catalog *catalog, const struct needed_chunks *needed,
                         const struct part_place *pack)
{
    AUTO_VEC part_places parts = {0};
    AUTO_CLOSE int fd = catalog_open_pack(catalog, pack);
    bool sound = fd >= 0 && pack_list(fd, pack, &parts) == 0;
    VEC_EACH (part, &parts)
        sound = sound && check_needed_blobs(fd, needed, part) == 0;
    return sound;
}
