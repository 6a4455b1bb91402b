/* Finds and reads the recipes of packed contents. Unless `readers` is NULL, only packs with those
 * readers count. Both functions replace what `pieces` held. */
#pragma once

#include "objects/catalog.h"

/* The recipe in one part. -ENOENT if that has none, or has other readers. */
int recipe_read(struct catalog *catalog, const struct part_place *place,
                const struct access *readers, recipe *pieces);
/* The content's newest intact recipe, among the parts that the catalog knows. */
int recipe_load(struct catalog *catalog, struct hash hash, const struct access *readers,
                recipe *pieces);
