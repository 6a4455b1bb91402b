/* Reads a tensor's own elements in row-major order, whatever view of its storage it is. */
#pragma once

#include "formats/format.h"
#include "formats/parsing/cursor.h"

struct element_reader {
    struct tensor view; /* with neighbouring axes merged */
    uint64_t index[TENSOR_RANK_MAX];
    uint64_t left; /* elements */
    struct cursor cursor;
};

/* UINT64_MAX if it overflows. */
uint64_t tensor_elements(const struct tensor *tensor);
/* Orders the axes as they lie in the storage, for a reader to whom order is nothing. */
void tensor_sort_axes(struct tensor *tensor);

/* An opaque tensor is read as the bytes of its storage. -ENOTSUP if the elements are not in the
 * file, or the view reaches out of its storage or repeats it beyond reason. */
int elements_open(struct element_reader *reader, const struct source *source,
                  const struct tensor *tensor);
/* Returns how many elements it put in `bytes`: all that fit, or all that are left. */
ssize_t elements_read(struct element_reader *reader, void *bytes, size_t room);

/* A complex element is two real ones; any other type is itself. */
enum dtype dtype_component(enum dtype dtype);
/* `dtype` is not complex. */
void elements_to_doubles(enum dtype dtype, const void *bytes, size_t count, double *values);
/* The first element of a tensor of real numbers. */
int tensor_value(const struct source *source, const struct tensor *tensor, double *value);
