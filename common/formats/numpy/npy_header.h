/* The header of a numpy array, which is a Python dict, and the codes that numpy has for types. */
#pragma once

#include "formats/parsing/cursor.h"
#include "formats/tensors/tensor.h"

#define NPY_SIGNATURE "\x93NUMPY"

struct npy_header {
    struct tensor tensor; /* placed after the header */
    bool pickled;
    bool sized; /* false for records, whose size is not worked out */
};

/* Reads a type such as "<f4" or "U12". One that is no little-endian number is opaque, with the
 * element's size all the same; that is 0 if it is not known. */
enum dtype npy_dtype(const char *description, uint64_t *element_size);

int npy_read_header(struct span file, struct npy_header *header);
