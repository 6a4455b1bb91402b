/* Walks a pickled object, and lists its tensors and scalars under the names that a state dict would
 * give them: keys and attributes joined by dots. */
#pragma once

#include "formats/parsing/cursor.h"
#include "formats/parsing/listing.h"
#include "formats/torch/storages.h"

/* Lists the first pickle in `pickle`, and moves its start past it. `storages` may be NULL; it is
 * sorted here. */
int pickle_list_object(struct span *pickle, const char *prefix, placed_storages *storages,
                       struct listing *listing);
