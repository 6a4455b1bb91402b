#include "objects/pack_transfer.h"

#include "objects/objects_internal.h"
#include "objects/packs/pack_check.h"
#include "objects/packs/pack_folder.h"
#include "objects/packs/recipe.h"
#include "sys/file.h"

#include <stdio.h>

static int parse_finished(const char *name, struct part_place *pack)
{
    return pack_name_parse(name, pack) && pack->form != PACK_UNFINISHED ? 0 : -EBADMSG;
}

bool pack_transfer_name_is_valid(const char *name)
{
    struct part_place pack;
    return parse_finished(name, &pack) == 0;
}

int pack_transfer_list(struct objects *objects, strings *names)
{
    AUTO_VEC part_places packs = {0};
    TRY(objects_refresh(objects));
    TRY(catalog_packs(&objects->catalog, false, &packs));
    VEC_EACH (pack, &packs)
        TRY(strings_add(names, pack_name(pack).text));
    strings_sort(names);
    return 0;
}

int pack_transfer_describe(struct objects *objects, const char *name, hashes *homes,
                           const struct pace *pace)
{
    struct part_place pack;
    AUTO_VEC part_places parts = {0};
    TRY(parse_finished(name, &pack));
    AUTO_CLOSE int fd = catalog_open_pack(&objects->catalog, &pack);
    TRY(fd);
    TRY(pack_check_file(fd, &pack, &parts, pace));
    VEC_EACH (part, &parts)
        TRY(VEC_PUSH(homes, part->home));
    return 0;
}

int pack_transfer_import(struct objects *objects, int dir, const char *name, mode_t mode,
                         const struct pace *pace)
{
    struct part_place pack;
    AUTO_VEC part_places parts = {0};
    TRY(parse_finished(name, &pack));
    AUTO_CLOSE int fd = stored_file_open(dir, name);
    TRY(fd);
    TRY(pack_check_file(fd, &pack, &parts, pace));
    fchmod(fd, mode);
    TRY(file_sync(fd));
    int packs = pack_folder_open(&objects->catalog);
    TRY(packs);
    TRY(sys_result(renameat(dir, name, packs, name)));
    return pack_folder_sync(&objects->catalog);
}

static int note_lack(hashes *homes, struct hash home, int error)
{
    if (error != -ENOENT && error != -EBADMSG)
        return error;
    return homes->count && hash_equal(*VEC_LAST(homes), home) ? 0 : VEC_PUSH(homes, home);
}

int pack_transfer_lacking(struct objects *objects, struct hash hash, hashes *homes)
{
    AUTO_VEC recipe pieces = {0};
    AUTO_PACK_READER struct pack_reader *reader = pack_reader_get(&objects->pool, NULL);
    uint64_t generation;
    if (!reader)
        return -ENOMEM;
    TRY(catalog_ready(&objects->catalog, &generation));
    TRY(note_lack(homes, hash, recipe_load(&objects->catalog, hash, NULL, &pieces)));
    VEC_EACH (piece, &pieces) {
        struct chunk_entry entry = {.base = piece->chunk};
        for (int depth = 0; chunk_has_base(&entry) && depth <= CHAIN_READ_MAX; depth++) {
            struct chunk_ref link = entry.base;
            int result = pack_reader_entry(reader, link, &entry);
            TRY(note_lack(homes, link.home, result));
            if (result < 0)
                break;
        }
    }
    return 0;
}

/* Another user could change a pack of theirs. */
static bool link_pack(int from, const struct stat *status, int folder, const char *name)
{
    return status->st_uid == geteuid() && linkat(from, name, folder, name, 0) == 0;
}

static int copy_pack(struct catalog *from, const struct part_place *pack, int folder,
                     struct pack_copying *copying)
{
    static const char UNNAMED[] = ".copy";
    struct pack_name name = pack_name(pack);
    struct access access;
    struct stat status;
    AUTO_CLOSE int source = catalog_open_pack(from, pack);
    if (source == -ENOENT || source == -EACCES || source == -EBADMSG)
        return 0;
    TRY(source);
    TRY(sys_result(fstat(source, &status)));
    TRY(access_of(source, &access));
    AUTO_CLOSE int copy = file_open_at(folder, UNNAMED, O_WRONLY | O_CREAT | O_EXCL, 0600);
    TRY(copy);
    copying->count++;
    bool reflinked = file_reflink(source, copy) == 0;
    bool linked = !reflinked && copying->link &&
                  link_pack(catalog_pack_dir(from), &status, folder, name.text);
    *(reflinked || linked ? &copying->shared : &copying->copied) += status.st_size;
    if (linked)
        return sys_result(unlinkat(folder, UNNAMED, 0));
    if (!reflinked)
        TRY(file_copy_bytes(source, &status, copy));
    access_apply(copy, &access);
    TRY(file_close_written(&copy));
    TRY(sys_result(renameat(folder, UNNAMED, folder, name.text)));
    return pace_step(copying->pace, status.st_size);
}

int pack_transfer_copy(struct objects *from, struct objects *to, struct hash home,
                       struct pack_copying *copying)
{
    AUTO_VEC part_places parts = {0};
    int folder = pack_folder_open(&to->catalog);
    TRY(folder);
    TRY(catalog_parts(&from->catalog, &home, &parts));
    VEC_EACH (part, &parts)
        if (part->form != PACK_UNFINISHED && !file_exists_at(folder, pack_name(part).text))
            TRY(copy_pack(&from->catalog, part, folder, copying));
    return 0;
}
