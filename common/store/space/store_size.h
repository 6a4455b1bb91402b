/* What a store takes on disk. It only reads, and needs no lease. */
#pragma once

#include "sys/base.h"

struct store_size {
    uint64_t stored; /* its own blocks */
    uint64_t shared; /* loose copies that are hard links to live files, which take no room */
    uint64_t loose_bytes;
    uint64_t files; /* inodes of its own */
};

/* Of the file or folder `name`, which for a whole store is ".". */
int store_size_measure(int root, const char *name, struct store_size *size);

/* What counts against max-size. The newest checkpoint does even while it is a link, since it takes
 * room as soon as it is packed or replaced. */
static inline uint64_t store_size_counted(const struct store_size *size, uint64_t checkpoint)
{
    return size->stored + MIN(size->shared, checkpoint);
}
