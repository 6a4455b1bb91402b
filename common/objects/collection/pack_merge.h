/* Joins small packs, so that their number grows with the store's size and not with its age. Packs
 * of like size are joined eight or more at a time, so a byte is copied only a few times. */
#pragma once

#include "objects/objects.h"

int pack_merge(struct objects *objects, const struct pace *pace);
