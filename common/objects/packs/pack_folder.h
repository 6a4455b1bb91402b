/* Changes to the folder STORE/packs/. The caller holds the packing lease. */
#pragma once

#include "objects/catalog.h"
#include "objects/pace.h"

/* The folder's descriptor, which stays the catalog's. Makes the folder if need be. */
int pack_folder_open(struct catalog *catalog);
/* Comes before anything is deleted for being in a pack: a killed process may have left one whose
 * name is not durable yet. */
int pack_folder_sync(struct catalog *catalog);
/* Asks the pace first. */
int pack_folder_remove(struct catalog *catalog, const struct part_place *pack,
                       const struct pace *pace);
