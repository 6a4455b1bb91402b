/* The heap in which a big group of the newer kind keeps its links. Only objects in unfiltered
 * blocks are found, as links are. */
#pragma once

#include "formats/hdf5/address_space.h"

/* Its blocks lie in rows of `width`. The first two rows have blocks of `first_size`, and each
 * further row doubles that. A block of over `direct_max` is another such table. */
struct fractal_heap {
    uint64_t width, first_size, direct_max, root;
    size_t offset_size;
    bool root_is_table;
};

int fractal_heap_open(struct hdf5_space *space, uint64_t address, struct fractal_heap *heap);
/* Opens `object` on what the id at the cursor `id` names. */
int fractal_heap_find(struct hdf5_space *space, const struct fractal_heap *heap, struct cursor *id,
                      struct cursor *object);
