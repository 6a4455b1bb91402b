/* A tensor's description: its type, its shape, and where in a file its elements lie. */
#pragma once

#include "formats/tensors/dtype.h"

#define TENSOR_RANK_MAX 12

struct storage_map;

struct tensor {
    char *name; /* nested keys joined by dots */
    enum dtype dtype;
    unsigned rank;
    uint64_t shape[TENSOR_RANK_MAX];
    /* Where its storage lies in the file. Views share one. The length is 0 if the bytes are not
     * there as they are, as in a compressed member. */
    uint64_t storage_offset, storage_length;
    /* Then this may tell how to get at them. The contents own it. */
    struct storage_map *map;
    /* The view into that storage, in elements. */
    uint64_t first, stride[TENSOR_RANK_MAX];
    /* Pickle protocol 2 spells a numpy array's bytes as text. Then this much UTF-8 lies at
     * `storage_offset`, and `storage_length` is 0. */
    uint64_t text_length;
};

/* Lays the tensor out densely at `offset`: sets the strides and the storage from its shape.
 * -EBADMSG if its size overflows. */
int tensor_place(struct tensor *tensor, uint64_t offset, bool column_major);
/* The number of its elements, or UINT64_MAX if that overflows. */
uint64_t tensor_elements(const struct tensor *tensor);
/* Orders the axes as they lie in the storage, for a reader to whom order is nothing. */
void tensor_sort_axes(struct tensor *tensor);
