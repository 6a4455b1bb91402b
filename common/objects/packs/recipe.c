#include "objects/packs/recipe.h"

int recipe_read(struct catalog *catalog, const struct part_place *place,
                const struct access *readers, recipe *pieces)
{
    if (place->kind != PART_RECIPE)
        return -ENOENT;
    AUTO_CLOSE int fd = catalog_open_pack(catalog, place);
    TRY(fd);
    if (readers) {
        struct access access;
        TRY(access_of(fd, &access));
        if (!access_same_readers(readers, &access))
            return -ENOENT;
    }
    struct part part;
    TRY(part_read(fd, place, &part));
    return part_recipe(fd, &part, pieces);
}

int recipe_load(struct catalog *catalog, struct hash hash, const struct access *readers,
                recipe *pieces)
{
    AUTO_VEC part_places parts = {0};
    TRY(catalog_parts(catalog, &hash, &parts));
    int error = -ENOENT;
    VEC_EACH (part, &parts) {
        int result = recipe_read(catalog, part, readers, pieces);
        if (result == 0)
            return 0;
        error = error_to_report(error, result);
    }
    return error == -ENOENT ? error_to_report(error, catalog_unlisted(catalog)) : error;
}
