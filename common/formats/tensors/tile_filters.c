#include "formats/tensors/tile_filters.h"

#include "formats/parsing/cursor.h"

#include <zlib.h>

#define CHECKSUM_SIZE 4
#define LZF_LITERALS 32

struct block {
    uint8_t *bytes;
    size_t length;
};

/* In each of these, `to` comes with its room as its length. */
static int undo_zlib(struct block from, struct block *to)
{
    uLongf length = to->length;
    int result = uncompress(to->bytes, &length, from.bytes, from.length);
    to->length = length;
    return result == Z_OK ? 0 : result == Z_MEM_ERROR ? -ENOMEM : -ENOTSUP;
}

static int undo_lzf(struct block from, struct block *to)
{
    struct source packed = source_of_memory(from.bytes, from.length);
    struct cursor cursor;
    cursor_open(&cursor, span_of(&packed));
    size_t room = TAKE(to->length, 0);
    while (cursor_left(&cursor)) {
        size_t control = cursor_byte(&cursor), count = control + 1, distance = 0;
        if (control >= LZF_LITERALS) {
            count = 2 + (control >> 5) + (control >> 5 == 7 ? cursor_byte(&cursor) : 0);
            distance = 1 + ((control & 31) << 8 | cursor_byte(&cursor));
        }
        if (count > room - to->length || distance > to->length)
            return -ENOTSUP;
        for (; count--; to->length++)
            to->bytes[to->length] =
                distance ? to->bytes[to->length - distance] : cursor_byte(&cursor);
    }
    return cursor.error ? -ENOTSUP : 0;
}

static int undo_shuffle(struct block from, size_t width, struct block *to)
{
    size_t count = from.length / width;
    if (from.length > to->length)
        return -ENOTSUP;
    memcpy(to->bytes, from.bytes, to->length = from.length);
    for (size_t plane = 0; plane < width; plane++)
        for (size_t i = 0; i < count; i++)
            to->bytes[i * width + plane] = from.bytes[plane * count + i];
    return 0;
}

int tile_filters_undo(const struct source *file, const struct storage_map *map,
                      const struct tile *tile, size_t size, uint8_t **bytes)
{
    /* Deflate makes noise a little longer. */
    size_t room = size + size / 256 + 256, length = tile->length;
    if (length > room)
        return -ENOTSUP;
    if (!(*bytes = malloc(length)))
        return -ENOMEM;
    TRY(source_read(file, *bytes, length, tile->offset));
    for (unsigned i = map->filter_count; i--;) {
        enum tile_filter filter = map->filters[i];
        if (tile->unfiltered >> i & 1)
            continue;
        if (filter == FILTER_CHECKSUM) {
            length -= MIN(length, CHECKSUM_SIZE);
            continue;
        }
        AUTO_FREE uint8_t *before = TAKE(*bytes, malloc(room));
        struct block from = {before, length}, to = {*bytes, room};
        if (!to.bytes)
            return -ENOMEM;
        TRY(filter == FILTER_ZLIB  ? undo_zlib(from, &to)
            : filter == FILTER_LZF ? undo_lzf(from, &to)
                                   : undo_shuffle(from, map->element_size, &to));
        length = to.length;
    }
    return length == size ? 0 : -ENOTSUP;
}
