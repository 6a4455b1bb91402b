#include "objects/collection/pack_rewrite.h"
#include "objects/packs/pack_writer.h"
#include "objects/whole_content.h"
#include "sys/file.h"

static int repair_file(const struct sieve *sieve, const char *name)
{
    struct catalog *catalog = &sieve->objects->catalog;
    struct place pack;
    TRY(packs_sync(catalog));
    if (pack_name_parse(name, &pack)) {
        AUTO_CLOSE int fd = catalog_open_pack(catalog, &pack);
        if (fd != -EBADMSG)
            return packs_rewrite(sieve, &pack, 1);
    }
    TRY(pace_step(sieve->pace, 0));
    return tree_remove_at(catalog_pack_dir(catalog), name);
}

int objects_audit(struct objects *objects, bool repair, strings *damaged, const struct pace *pace)
{
    struct catalog *catalog = &objects->catalog;
    struct watched_pace watched;
    pace_watch(&watched, pace);
    struct sieve sieve = {.objects = objects, .drop_damaged = true, .pace = &watched.pace};
    AUTO_STRINGS strings names = {0};
    TRY(objects_refresh(objects));
    if (catalog_pack_dir(catalog) >= 0)
        TRY(dir_list_at(catalog_pack_dir(catalog), ".", &names));
    VEC_EACH (name, &names) {
        if (**name == '.')
            continue;
        struct place pack;
        int result =
            pack_name_parse(*name, &pack) ? pack_check(catalog, &pack, sieve.pace) : -EBADMSG;
        TRY(watched.stopped);
        if (result == 0 || result == -ENOENT || result == -EACCES)
            continue;
        if (result != -EBADMSG && result != -EIO)
            return result;
        TRY(strings_add(damaged, *name));
        if (repair && result == -EBADMSG) /* a read error may pass */
            TRY(repair_file(&sieve, *name));
    }
    return objects_refresh(objects);
}
