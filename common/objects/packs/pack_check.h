/* Reads parts and packs in full and checks every checksum, without decoding any chunk. */
#pragma once

#include "objects/catalog.h"
#include "objects/pace.h"

int pack_check_part(int fd, const struct part_place *place);
/* Also lists the pack's parts in `parts`, which starts empty. */
int pack_check_file(int fd, const struct part_place *pack, part_places *parts,
                    const struct pace *pace);
int pack_check(struct catalog *catalog, const struct part_place *pack, const struct pace *pace);
