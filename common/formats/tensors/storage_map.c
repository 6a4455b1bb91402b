#include "formats/tensors/storage_map.h"

#include "formats/parsing/limits.h"

/* Deflate's best is 1032 to 1. */
#define EXPANSION_MAX 1100

static struct storage_map *new_map(const struct storage_map *head, size_t more)
{
    struct storage_map *map = calloc(1, sizeof *map + more);
    if (map)
        *map = *head;
    return map;
}

struct storage_map *storage_map_deflated(struct tile stream, uint64_t skip, uint64_t size)
{
    struct storage_map *map =
        new_map(&(struct storage_map){STORAGE_DEFLATED, size, skip, .count = 1}, sizeof stream);
    if (map)
        *map->tiles = stream;
    return map;
}

struct storage_map *storage_map_copied(const void *bytes, size_t size)
{
    struct storage_map *map = new_map(&(struct storage_map){STORAGE_COPIED, .size = size}, size);
    if (map)
        map->bytes = memcpy(map->tiles, bytes, size);
    return map;
}

int storage_map_tiled(const struct tensor *tensor, const uint64_t *tile_shape,
                      struct storage_map **map)
{
    struct storage_map head = {STORAGE_TILED, .element_size = dtype_size(tensor->dtype),
                               .rank = tensor->rank, .count = 1};
    uint64_t tile_size = head.size = head.element_size;
    for (unsigned axis = 0; axis < head.rank; axis++) {
        head.shape[axis] = tensor->shape[axis];
        head.tile_shape[axis] = tile_shape[axis];
        if (!tensor->shape[axis] || !tile_shape[axis] ||
            __builtin_mul_overflow(head.size, tensor->shape[axis], &head.size) ||
            __builtin_mul_overflow(tile_size, tile_shape[axis], &tile_size))
            return -ENOTSUP;
        head.count *= storage_map_tiles_along(&head, axis);
    }
    if (!head.rank || head.count > LIMIT_TILES || MAX(head.size, tile_size) > LIMIT_FILE_BYTES)
        return -ENOTSUP;
    return (*map = new_map(&head, head.count * sizeof(struct tile))) ? 0 : -ENOMEM;
}

size_t storage_map_memory(const struct storage_map *map)
{
    return sizeof *map + (map->bytes ? map->size : map->count * sizeof(struct tile));
}

bool storage_map_fits(const struct storage_map *map, uint64_t file_size)
{
    for (const struct tile *tile = map->tiles; tile < map->tiles + map->count; tile++)
        if (tile->offset > file_size || tile->length > file_size - tile->offset)
            return false;
    return map->size / EXPANSION_MAX <= file_size;
}
