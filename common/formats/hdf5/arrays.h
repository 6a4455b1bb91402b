/* The two kinds of array in HDF5, data sets and attributes, as tensors. */
#pragma once

#include "formats/hdf5/messages.h"

/* A tensor whose elements cannot be found has no storage. The caller frees its map either way. */
int hdf5_dataset_read(struct hdf5_space *space, const hdf5_messages *messages,
                      struct tensor *tensor);

struct hdf5_attribute {
    char name[128];
    struct tensor tensor;
};

int hdf5_attribute_read(const struct hdf5_space *space, struct span body,
                        struct hdf5_attribute *attribute);
