/* Gives back the blocks of a pack's unneeded chunks where there is no room to rewrite the pack. It
 * keeps its name and length, and has holes until a later collection replaces it. */
#pragma once

#include "objects/collection/needed_chunks.h"

/* Returns whether it has made any hole. Call pack_folder_sync() first. */
bool hollow_pack(struct catalog *catalog, const struct needed_chunks *needed,
                 const struct part_place *pack);
/* Whether such holes are all that is wrong with the pack. */
bool pack_is_only_hollow(struct catalog *catalog, const struct needed_chunks *needed,
                         const struct part_place *pack);
