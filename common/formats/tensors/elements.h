/* Reads a tensor's own elements in row-major order, whatever view of its storage it is. */
#pragma once

#include "formats/parsing/cursor.h"
#include "formats/tensors/storage_decoder.h"

struct element_reader {
    struct tensor view; /* with neighbouring axes merged */
    uint64_t index[TENSOR_RANK_MAX];
    uint64_t left; /* elements */
    struct cursor cursor;
    struct storage_decoder *decoder; /* or NULL */
};

/* An opaque tensor is read as the bytes of its storage. -ENOTSUP if the elements are not in the
 * file, or the view reaches out of its storage or repeats it beyond reason. Close it either way. */
int elements_open(struct element_reader *reader, const struct source *source,
                  const struct tensor *tensor);
void elements_close(struct element_reader *reader);
#define AUTO_ELEMENTS CLEANUP(elements_close)
/* Returns how many elements it put in `bytes`: all that fit, or all that are left. -ENOTSUP
 * if they turn out not to decode. */
ssize_t elements_read(struct element_reader *reader, void *bytes, size_t room);

/* `dtype` is not complex. `count` is that of the values, of which an element may hold two. */
void elements_to_doubles(enum dtype dtype, const void *bytes, size_t count, double *values);
/* The first element of a tensor whose elements are single real numbers. */
int elements_first_value(const struct source *source, const struct tensor *tensor, double *value);
