/* Where things lie in a legacy torch file: five pickles (magic, version, system, the object, the
 * keys of its storages), then each storage as a count and its elements. A tensor under plain
 * pickle.dump holds such a file too. */
#pragma once

#include "formats/torch/storages.h"

/* Sets `object` to the object's pickle as soon as that is whole, and adds each storage that is all
 * there to `placed`, which may be NULL. */
int torch_legacy_walk(struct span file, struct span *object, placed_storages *placed);
