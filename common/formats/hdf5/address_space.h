/* What the readers of HDF5's structures share: the widths of a file's numbers, and a bound on the
 * work, since structures point to each other and may do so in a circle. */
#pragma once

#include "formats/parsing/parser.h"

#define HDF5_NO_ADDRESS UINT64_MAX

struct hdf5_space {
    struct span span; /* from the superblock on, which is what addresses count from */
    unsigned address_size, length_size;
    uint64_t steps_left;
};

/* Counts one node, message or entry. -E2BIG once there have been too many. */
int hdf5_step(struct hdf5_space *space);
/* Opens the cursor at an address. Unless `signature` is NULL, it must come first, and is passed. */
int hdf5_seek(struct hdf5_space *space, uint64_t address, const char *signature,
              struct cursor *cursor);
uint64_t hdf5_address(const struct hdf5_space *space, struct cursor *cursor);

static inline uint64_t hdf5_length(const struct hdf5_space *space, struct cursor *cursor)
{
    return cursor_le(cursor, space->length_size);
}

/* What is not understood in one object takes nothing from the others. */
static inline int hdf5_go_on_after(int result)
{
    return result == -EBADMSG || result == -ENODATA || result == -ENOTSUP ? 0 : result;
}
