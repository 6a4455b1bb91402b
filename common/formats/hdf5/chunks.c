#include "formats/hdf5/chunks.h"

#include "formats/hdf5/btrees.h"

enum chunk_index {
    INDEX_EARLY_TREE,
    INDEX_SINGLE,
    INDEX_IMPLICIT,
    INDEX_FIXED_ARRAY,
    INDEX_TREE = 5
};

#define LAYOUT_EDGES_UNFILTERED 0x01
#define LAYOUT_SINGLE_FILTERED 0x02
#define FILL_HAS_VALUE 0x20
#define FILTER_IDS_RESERVED 256
#define CHECKSUM_SIZE 4

struct mapping {
    struct hdf5_space *space;
    struct storage_map *map;
    const uint64_t *limits;
    uint64_t tile_size; /* before any filter */
};

static int filter_of(uint64_t id)
{
    return id == 1       ? FILTER_ZLIB
           : id == 2     ? FILTER_SHUFFLE
           : id == 3     ? FILTER_CHECKSUM
           : id == 32000 ? FILTER_LZF
                         : -ENOTSUP;
}

static int read_filters(const hdf5_messages *messages, struct storage_map *map)
{
    struct cursor cursor;
    if (!hdf5_message_open(messages, HDF5_FILTERS, &cursor))
        return 0;
    bool early = cursor_byte(&cursor) == 1;
    unsigned count = cursor_byte(&cursor);
    cursor_skip(&cursor, early ? 6 : 0);
    for (; map->filter_count < count; map->filter_count++) {
        uint64_t id = cursor_le(&cursor, 2);
        uint64_t name_size = early || id >= FILTER_IDS_RESERVED ? cursor_le(&cursor, 2) : 0;
        cursor_skip(&cursor, 2);
        uint64_t values = cursor_le(&cursor, 2);
        cursor_skip(&cursor, name_size + 4 * (values + (early ? values % 2 : 0)));
        TRY(cursor.error);
        if (filter_of(id) < 0 || map->filter_count == TILE_FILTERS_MAX)
            return -ENOTSUP;
        map->filters[map->filter_count] = filter_of(id);
    }
    return cursor.error;
}

/* `place` counts tiles along each axis. A data set that has shrunk may keep tiles beyond its end.
 */
static void put_tile(const struct mapping *mapping, const uint64_t *place, struct tile tile)
{
    struct storage_map *map = mapping->map;
    uint64_t number = 0;
    for (unsigned axis = 0; axis < map->rank; axis++) {
        if (place[axis] >= storage_map_tiles_along(map, axis))
            return;
        number = number * storage_map_tiles_along(map, axis) + place[axis];
    }
    if (tile.offset != HDF5_NO_ADDRESS) {
        tile.offset += mapping->space->span.start;
        map->tiles[number] = tile;
    }
}

/* An array has an entry for each tile of the biggest shape that is allowed. */
static void put_numbered_tile(const struct mapping *mapping, uint64_t number, struct tile tile)
{
    uint64_t place[TENSOR_RANK_MAX] = {0};
    for (unsigned axis = mapping->map->rank; --axis;) {
        uint64_t along = (MAX(mapping->limits[axis], 1) - 1) / mapping->map->tile_shape[axis] + 1;
        place[axis] = number % along;
        number /= along;
    }
    place[0] = number;
    put_tile(mapping, place, tile);
}

static int read_early_record(void *context, struct cursor *cursor, size_t size)
{
    (void)size;
    const struct mapping *mapping = context;
    uint64_t place[TENSOR_RANK_MAX] = {0};
    struct tile tile = {.length = cursor_le(cursor, 4)};
    tile.unfiltered = (uint32_t)cursor_le(cursor, 4);
    for (unsigned axis = 0; axis < mapping->map->rank; axis++)
        place[axis] = cursor_le(cursor, 8) / mapping->map->tile_shape[axis];
    cursor_skip(cursor, 8);
    tile.offset = hdf5_address(mapping->space, cursor);
    put_tile(mapping, place, tile);
    return cursor->error;
}

/* An address, and for a filtered tile a length of any width and a mask, in `size` bytes. */
static struct tile read_entry(const struct mapping *mapping, struct cursor *cursor, size_t size)
{
    struct tile tile = {hdf5_address(mapping->space, cursor), .length = mapping->tile_size};
    size_t width = size - mapping->space->address_size - 4;
    if (size == mapping->space->address_size)
        return tile;
    if (width > 8)
        cursor_fail(cursor, -EBADMSG);
    tile.length = cursor_le(cursor, MIN(width, 8));
    tile.unfiltered = (uint32_t)cursor_le(cursor, 4);
    return tile;
}

static int read_record(void *context, struct cursor *cursor, size_t size)
{
    const struct mapping *mapping = context;
    uint64_t place[TENSOR_RANK_MAX] = {0};
    struct tile tile = read_entry(mapping, cursor, size - 8 * (size_t)mapping->map->rank);
    for (unsigned axis = 0; axis < mapping->map->rank; axis++)
        place[axis] = cursor_le(cursor, 8);
    put_tile(mapping, place, tile);
    return cursor->error;
}

/* A long array is cut into pages, and a bitmap tells which of them have been written. */
static int read_fixed_array(const struct mapping *mapping, uint64_t address)
{
    struct hdf5_space *space = mapping->space;
    struct cursor cursor, bitmap;
    TRY(hdf5_seek(space, address, "FAHD", &cursor));
    cursor_skip(&cursor, 2);
    size_t entry_size = cursor_byte(&cursor);
    uint64_t per_page = (uint64_t)1 << (cursor_byte(&cursor) & 31);
    uint64_t count = hdf5_length(space, &cursor), block = hdf5_address(space, &cursor);
    if (cursor.error || block == HDF5_NO_ADDRESS || count > LIMIT_TILES)
        return cursor_fail(&cursor, count > LIMIT_TILES ? -ENOTSUP : 0);
    TRY(hdf5_seek(space, block, "FADB", &cursor));
    cursor_skip(&cursor, 2 + space->address_size);
    bitmap = cursor;
    uint64_t pages = (count + per_page - 1) / per_page;
    cursor_skip(&cursor, pages > 1 ? (pages + 7) / 8 + CHECKSUM_SIZE : 0);
    for (uint64_t page = 0, written = 0; page < pages && !cursor.error; page++) {
        written = pages == 1 ? 0x80 : page % 8 ? written << 1 : cursor_byte(&bitmap);
        uint64_t first = page * per_page, end = MIN(count, first + per_page);
        if (!(written & 0x80))
            cursor_skip_items(&cursor, end - first, entry_size);
        for (uint64_t number = first; (written & 0x80) && number < end; number++) {
            TRY(hdf5_step(space));
            put_numbered_tile(mapping, number, read_entry(mapping, &cursor, entry_size));
        }
        cursor_skip(&cursor, CHECKSUM_SIZE);
    }
    return cursor_fail(&cursor, bitmap.error);
}

static int read_index(struct mapping *mapping, enum chunk_index index, uint64_t address,
                      struct tile single)
{
    struct hdf5_tree_walk walk = {mapping->space, read_record, mapping};
    struct storage_map *map = mapping->map;
    switch (index) {
    case INDEX_EARLY_TREE:
        walk.visit = read_early_record;
        return hdf5_early_tree_each(&walk, address, 8 * ((size_t)map->rank + 2));
    case INDEX_SINGLE:
        single.offset = address;
        put_numbered_tile(mapping, 0, single);
        return 0;
    case INDEX_IMPLICIT:
        for (uint64_t i = 0; i < map->count; i++)
            put_numbered_tile(
                mapping, i, (struct tile){address + i * mapping->tile_size, mapping->tile_size, 0});
        return memcmp(mapping->limits, map->shape, map->rank * sizeof *map->shape) ? -ENOTSUP : 0;
    case INDEX_FIXED_ARRAY:
        return read_fixed_array(mapping, address);
    case INDEX_TREE:
        return hdf5_tree_each(&walk, address);
    default:
        return -ENOTSUP;
    }
}

/* A tile that was never written stands for the fill value, of which only the default is known. */
static int rule_out_fill(const hdf5_messages *messages, const struct storage_map *map)
{
    struct cursor cursor;
    if (!hdf5_message_open(messages, HDF5_FILL_VALUE, &cursor))
        return 0;
    bool has_value = cursor_byte(&cursor) >= 3 ? cursor_byte(&cursor) & FILL_HAS_VALUE
                                               : cursor_le(&cursor, 3) >> 16;
    bool is_zero = true;
    for (uint64_t size = has_value ? cursor_le(&cursor, 4) : 0; size-- && cursor_left(&cursor);)
        is_zero &= !cursor_byte(&cursor);
    for (size_t i = 0; !is_zero && i < map->count; i++)
        if (!map->tiles[i].length)
            return -ENOTSUP;
    return cursor.error;
}

int hdf5_chunks_map(const struct hdf5_chunked *dataset, unsigned version, struct cursor *layout,
                    struct storage_map **map)
{
    struct hdf5_space *space = dataset->space;
    bool early = version == 3;
    unsigned flags = early ? 0 : cursor_byte(layout), axes = cursor_byte(layout);
    uint64_t address = early ? hdf5_address(space, layout) : 0;
    size_t width = early ? 4 : cursor_byte(layout);
    if (axes != dataset->tensor->rank + 1 || width > 8 || (flags & LAYOUT_EDGES_UNFILTERED))
        return cursor_fail(layout, -ENOTSUP);
    /* The last axis is an element's bytes. */
    uint64_t tile_shape[TENSOR_RANK_MAX + 1], tile_size = 1;
    for (unsigned axis = 0; axis < axes; axis++)
        tile_size *= tile_shape[axis] = cursor_le(layout, width);

    enum chunk_index index = early ? INDEX_EARLY_TREE : cursor_byte(layout);
    struct tile single = {.length = tile_size};
    if (index == INDEX_SINGLE && (flags & LAYOUT_SINGLE_FILTERED)) {
        single.length = hdf5_length(space, layout);
        single.unfiltered = (uint32_t)cursor_le(layout, 4);
    }
    cursor_skip(layout, index == INDEX_FIXED_ARRAY ? 1 : index == INDEX_TREE ? 6 : 0);
    address = early ? address : hdf5_address(space, layout);
    TRY(layout->error);
    TRY(storage_map_tiled(dataset->tensor, tile_shape, map));
    /* Tiles that were never written cost memory and time too. */
    if ((*map)->count > space->steps_left)
        return -ENOTSUP;
    space->steps_left -= (*map)->count / 4;
    TRY(read_filters(dataset->messages, *map));
    struct mapping mapping = {space, *map, dataset->limits, tile_size};
    TRY(address == HDF5_NO_ADDRESS ? 0 : read_index(&mapping, index, address, single));
    return rule_out_fill(dataset->messages, *map);
}
