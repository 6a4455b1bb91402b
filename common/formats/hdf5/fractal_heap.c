#include "formats/hdf5/fractal_heap.h"

#define BLOCK_SIZE_MAX GIB

int fractal_heap_open(struct hdf5_space *space, uint64_t address, struct fractal_heap *heap)
{
    struct cursor cursor;
    TRY(hdf5_seek(space, address, "FRHP", &cursor));
    cursor_skip(&cursor, 3);
    bool filtered = cursor_le(&cursor, 2);
    /* Flags, a limit, and the books on free space and on huge and tiny objects. */
    cursor_skip(&cursor, 5 + 10 * space->length_size + 2 * space->address_size);
    heap->width = cursor_le(&cursor, 2);
    heap->first_size = hdf5_length(space, &cursor);
    heap->direct_max = hdf5_length(space, &cursor);
    heap->offset_size = (cursor_le(&cursor, 2) + 7) / 8;
    cursor_skip(&cursor, 2);
    heap->root = hdf5_address(space, &cursor);
    heap->root_is_table = cursor_le(&cursor, 2);
    if (filtered || !heap->width || !heap->first_size || heap->first_size > BLOCK_SIZE_MAX ||
        heap->offset_size > 6)
        cursor_fail(&cursor, -EBADMSG);
    return cursor.error;
}

int fractal_heap_find(struct hdf5_space *space, const struct fractal_heap *heap, struct cursor *id,
                      struct cursor *object)
{
    if (cursor_byte(id) != 0)
        return cursor_fail(id, -EBADMSG);
    uint64_t offset = cursor_le(id, heap->offset_size), block = heap->root;
    TRY(id->error);
    for (bool is_table = heap->root_is_table; is_table;) {
        uint64_t row = 0, size = heap->first_size;
        for (; offset >= size * heap->width; size <<= row++ > 0)
            offset -= size * heap->width;
        TRY(hdf5_seek(space, block, "FHIB", object));
        cursor_skip(object, 1 + space->address_size + heap->offset_size);
        cursor_skip_items(object, row * heap->width + offset / size, space->address_size);
        block = hdf5_address(space, object);
        TRY(object->error);
        offset %= size;
        is_table = size > heap->direct_max;
    }
    TRY(hdf5_seek(space, block, NULL, object));
    cursor_skip(object, offset);
    return object->error;
}
