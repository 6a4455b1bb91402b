/* Undoes the filters through which HDF5 has passed a tile: deflate, h5py's LZF, the shuffle of
 * bytes, and a checksum, which is dropped unchecked. */
#pragma once

#include "formats/tensors/storage_map.h"
#include "sys/source.h"

/* Gives `size` bytes, which the caller frees even after a failure. -ENOTSUP if the tile does not
 * decode to so many. */
int tile_filters_undo(const struct source *file, const struct storage_map *map,
                      const struct tile *tile, size_t size, uint8_t **bytes);
