/* HDF5's two kinds of B-tree, which index the links of a group and the chunks of a data set. */
#pragma once

#include "formats/hdf5/address_space.h"

/* The cursor is at a record. In an early tree, that is a key and then the address that it is for.
 */
typedef int hdf5_record_visitor(void *context, struct cursor *cursor, size_t size);

struct hdf5_tree_walk {
    struct hdf5_space *space;
    hdf5_record_visitor *visit;
    void *context;
};

int hdf5_early_tree_each(const struct hdf5_tree_walk *walk, uint64_t root, size_t key_size);
int hdf5_tree_each(const struct hdf5_tree_walk *walk, uint64_t header);
