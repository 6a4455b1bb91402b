#include "formats/hdf5/btrees.h"

#define LEVELS_MAX 12
/* A node's signature, version, type and checksum. */
#define NODE_OVERHEAD 10

static int visit_record(const struct hdf5_tree_walk *walk, struct cursor *cursor, size_t size)
{
    uint64_t next = cursor->at + size;
    TRY(hdf5_step(walk->space));
    TRY(walk->visit(walk->context, cursor, size));
    cursor_seek(cursor, next);
    return cursor->error;
}

static int walk_early_node(const struct hdf5_tree_walk *walk, uint64_t address, size_t key_size,
                           unsigned level_above)
{
    struct hdf5_space *space = walk->space;
    struct cursor cursor;
    TRY(hdf5_seek(space, address, "TREE", &cursor));
    cursor_skip(&cursor, 1);
    unsigned level = cursor_byte(&cursor), count = (unsigned)cursor_le(&cursor, 2);
    cursor_skip_items(&cursor, 2, space->address_size);
    if (level >= level_above)
        cursor_fail(&cursor, -EBADMSG);
    while (count-- && !cursor.error) {
        if (!level) {
            TRY(visit_record(walk, &cursor, key_size + space->address_size));
            continue;
        }
        cursor_skip(&cursor, key_size);
        TRY(walk_early_node(walk, hdf5_address(space, &cursor), key_size, level));
    }
    return cursor.error;
}

int hdf5_early_tree_each(const struct hdf5_tree_walk *walk, uint64_t root, size_t key_size)
{
    return walk_early_node(walk, root, key_size, LEVELS_MAX);
}

/* The widths of a node's counts are not stored. They follow from how many records could fit. */
struct tree_shape {
    size_t record_size, count_size;
    size_t total_size[LEVELS_MAX]; /* of the number of all records below a node of that level */
};

static size_t width_of(uint64_t value)
{
    return (size_t)(63 - __builtin_clzll(value | 1)) / 8 + 1;
}

static struct tree_shape shape_of(uint64_t node_size, size_t record_size, size_t address_size)
{
    uint64_t room = node_size - NODE_OVERHEAD, total = room / record_size;
    struct tree_shape shape = {record_size, .count_size = width_of(total)};
    for (unsigned level = 1; level < LEVELS_MAX; level++) {
        size_t pointer = address_size + shape.count_size + shape.total_size[level - 1];
        uint64_t most = (room - MIN(room, pointer)) / (record_size + pointer);
        total = (most + 1) * total + most;
        shape.total_size[level] = width_of(total);
    }
    return shape;
}

static int walk_node(const struct hdf5_tree_walk *walk, const struct tree_shape *shape,
                     uint64_t address, uint64_t count, unsigned level)
{
    struct cursor cursor;
    TRY(hdf5_seek(walk->space, address, level ? "BTIN" : "BTLF", &cursor));
    cursor_skip(&cursor, 2);
    for (uint64_t i = 0; i < count; i++)
        TRY(visit_record(walk, &cursor, shape->record_size));
    for (uint64_t i = 0; level && i <= count; i++) {
        uint64_t child = hdf5_address(walk->space, &cursor);
        uint64_t records = cursor_le(&cursor, shape->count_size);
        cursor_skip(&cursor, shape->total_size[level - 1]);
        TRY(cursor.error);
        TRY(walk_node(walk, shape, child, records, level - 1));
    }
    return cursor.error;
}

int hdf5_tree_each(const struct hdf5_tree_walk *walk, uint64_t header)
{
    struct cursor cursor;
    TRY(hdf5_seek(walk->space, header, "BTHD", &cursor));
    cursor_skip(&cursor, 2);
    uint64_t node_size = cursor_le(&cursor, 4), record_size = cursor_le(&cursor, 2);
    unsigned depth = (unsigned)cursor_le(&cursor, 2);
    cursor_skip(&cursor, 2);
    uint64_t root = hdf5_address(walk->space, &cursor), count = cursor_le(&cursor, 2);
    TRY(cursor.error);
    if (!record_size || node_size < NODE_OVERHEAD || depth >= LEVELS_MAX)
        return -EBADMSG;
    struct tree_shape shape = shape_of(node_size, record_size, walk->space->address_size);
    return root == HDF5_NO_ADDRESS ? 0 : walk_node(walk, &shape, root, count, depth);
}
