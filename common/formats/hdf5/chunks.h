/* Where the chunks of a data set lie, and how they were filtered. Every kind of index is read but
 * the extensible array, which a file of the newest layout has for an array that grows along one
 * axis. */
#pragma once

#include "formats/hdf5/messages.h"
#include "formats/tensors/storage_map.h"

struct hdf5_chunked {
    struct hdf5_space *space;
    const hdf5_messages *messages;
    const struct tensor *tensor;
    const uint64_t *limits; /* the shape to which it may grow */
};

/* `layout` is in the layout message of that version, after its class. -ENOTSUP if the elements
 * cannot be read. The caller frees the map either way. */
int hdf5_chunks_map(const struct hdf5_chunked *dataset, unsigned version, struct cursor *layout,
                    struct storage_map **map);
