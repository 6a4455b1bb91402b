/* Where a tensor's storage lies if it is not one run of the file: it is compressed, or cut into
 * tiles. A map is one allocation. storage_decoder.h reads by it. */
#pragma once

#include "formats/tensors/tensor.h"

#define TILE_FILTERS_MAX 4

enum storage_form {
    STORAGE_DEFLATED, /* in the one tile, a raw deflate stream, after `skip` bytes of output */
    STORAGE_TILED,    /* a grid of tiles of one shape, those at the edges too, in row-major order */
    STORAGE_COPIED,   /* in `bytes` */
};

enum tile_filter { FILTER_ZLIB, FILTER_LZF, FILTER_SHUFFLE, FILTER_CHECKSUM };

struct tile {
    uint64_t offset, length; /* one of no length is all zeros */
    uint32_t unfiltered;     /* a bit for each filter that was not applied to it */
};

struct storage_map {
    enum storage_form form;
    uint64_t size; /* of the storage, once it is decoded */
    uint64_t skip;
    uint8_t *bytes;

    size_t element_size;
    unsigned rank, filter_count;
    uint64_t shape[TENSOR_RANK_MAX], tile_shape[TENSOR_RANK_MAX];
    enum tile_filter filters[TILE_FILTERS_MAX]; /* in the order in which they were applied */

    size_t count;
    struct tile tiles[];
};

/* Each returns NULL for want of memory. */
struct storage_map *storage_map_deflated(struct tile stream, uint64_t skip, uint64_t size);
struct storage_map *storage_map_copied(const void *bytes, size_t size);
/* For a dense tensor of rank 1 or more. Its tiles are yet to be set. -ENOTSUP if they are too many
 * or too big. */
int storage_map_tiled(const struct tensor *tensor, const uint64_t *tile_shape,
                      struct storage_map **map);

/* How many tiles there are along an axis. */
static inline uint64_t storage_map_tiles_along(const struct storage_map *map, unsigned axis)
{
    return (map->shape[axis] - 1) / map->tile_shape[axis] + 1;
}

size_t storage_map_memory(const struct storage_map *map);
/* Whether its tiles lie in a file of this size, and such a file could hold so much. */
bool storage_map_fits(const struct storage_map *map, uint64_t file_size);
