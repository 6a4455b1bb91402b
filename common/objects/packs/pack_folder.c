#include "objects/packs/pack_folder.h"

#include "sys/file.h"

/* The folder gets the store's own access, so that all who save here can pack here. */
int pack_folder_open(struct catalog *catalog)
{
    if (catalog_pack_dir(catalog) >= 0 && file_exists_at(catalog->store, "packs"))
        return catalog_pack_dir(catalog);
    AUTO_CLOSE int store = dir_open_at(catalog->store, ".");
    struct access access;
    TRY(store);
    TRY(access_of(store, &access));
    if (mkdirat(store, "packs", access.mode) < 0 && errno != EEXIST)
        return last_error();
    AUTO_CLOSE int dir = dir_open_at(store, "packs");
    TRY(dir);
    access_apply(dir, &access);
    TRY(catalog_refresh(catalog));
    return catalog_pack_dir(catalog);
}

int pack_folder_sync(struct catalog *catalog)
{
    int dir = catalog_pack_dir(catalog);
    TRY(dir);
    TRY(file_sync(dir));
    return file_sync(catalog->store);
}

int pack_folder_remove(struct catalog *catalog, const struct part_place *pack,
                       const struct pace *pace)
{
    TRY(pace_step(pace, 0));
    return tree_remove_at(catalog_pack_dir(catalog), pack_name(pack).text);
}
