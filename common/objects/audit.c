#include "objects/audit.h"

#include "objects/collection/hollow_pack.h"
#include "objects/collection/pack_rewrite.h"
#include "objects/packs/pack_check.h"
#include "objects/packs/pack_folder.h"
#include "sys/file.h"

static int repair_file(const struct rewrite_rules *rules, const char *name)
{
    struct catalog *catalog = &rules->objects->catalog;
    struct part_place pack;
    TRY(pack_folder_sync(catalog));
    if (pack_name_parse(name, &pack)) {
        AUTO_CLOSE int fd = catalog_open_pack(catalog, &pack);
        if (fd != -EBADMSG)
            return pack_rewrite(rules, &pack, 1);
    }
    TRY(pace_step(rules->pace, 0));
    return tree_remove_at(catalog_pack_dir(catalog), name);
}

static bool is_only_hollow(struct catalog *catalog, const hashes *keep,
                           const struct part_place *pack)
{
    CLEANUP(needed_chunks_free) struct needed_chunks needed = {0};
    return keep && needed_chunks_find(&needed, catalog, keep, NULL) == 0 &&
           pack_is_only_hollow(catalog, &needed, pack);
}

int objects_audit(struct objects *objects, const hashes *keep, bool repair, strings *damaged,
                  const struct pace *pace)
{
    struct catalog *catalog = &objects->catalog;
    struct watched_pace watched;
    pace_watch(&watched, pace);
    struct rewrite_rules rules = {.objects = objects, .drop_damaged = true, .pace = &watched.pace};
    AUTO_STRINGS strings names = {0};
    TRY(objects_refresh(objects));
    if (catalog_pack_dir(catalog) >= 0)
        TRY(dir_list_at(catalog_pack_dir(catalog), ".", &names));
    VEC_EACH (name, &names) {
        if (**name == '.')
            continue;
        struct part_place pack;
        bool is_pack = pack_name_parse(*name, &pack);
        int result = is_pack ? pack_check(catalog, &pack, rules.pace) : -EBADMSG;
        TRY(watched.stopped);
        if (result == 0 || result == -ENOENT || result == -EACCES ||
            (is_pack && result == -EBADMSG && is_only_hollow(catalog, keep, &pack)))
            continue;
        if (result != -EBADMSG && result != -EIO)
            return result;
        TRY(strings_add(damaged, *name));
        if (repair && result == -EBADMSG) /* a read error may pass */
            TRY(repair_file(&rules, *name));
    }
    return objects_refresh(objects);
}
