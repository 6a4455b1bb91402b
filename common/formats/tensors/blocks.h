/* Cuts a tensor into blocks of bounded size, each a range of every axis, so that it can be copied
 * in fixed memory and on several threads.
 *
 * A grid follows the order in which the elements are stored. A transposed tensor is then read once,
 * where row after row of it would each take a pass over its whole storage. */
#pragma once

#include "formats/tensors/elements.h"

#define BLOCK_ELEMENTS_MAX ((size_t)1 << 20)

struct block_grid {
    unsigned rank;
    uint64_t shape[TENSOR_RANK_MAX], block_shape[TENSOR_RANK_MAX];
    uint64_t count;
};

struct block {
    uint64_t start[TENSOR_RANK_MAX], shape[TENSOR_RANK_MAX];
    size_t elements;
};

/* Whether its storage is encoded, and can only be read from its start on. */
static inline bool tensor_is_sequential(const struct tensor *tensor)
{
    return tensor->map || tensor->text_length;
}

/* With `row_major`, the blocks are in that order however the tensor is stored. */
struct block_grid block_grid_of(const struct tensor *tensor, bool row_major);
struct block block_at(const struct block_grid *grid, uint64_t index);

struct block_reader {
    const struct source *source;
    const struct tensor *tensor;
    struct element_reader *sequence; /* of a sequential tensor, once it has been read from */
};

/* Puts a block's elements into `bytes`, in row-major order. `scratch` is as big. A sequential
 * tensor must be asked for each block of a row-major grid in turn. Errors are as in elements.h. */
int block_read(struct block_reader *reader, const struct block *block, void *bytes, void *scratch);
void block_reader_close(struct block_reader *reader);

/* Writes such elements to their places in `dense`, which tensor_place() has laid out in `fd`. */
int block_write(int fd, const struct tensor *dense, const struct block *block, const void *bytes);
