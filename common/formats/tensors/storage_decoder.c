#include "formats/tensors/storage_decoder.h"

#include "formats/parsing/limits.h"
#include "formats/tensors/tile_filters.h"

#include <zlib.h>

#define STREAM_BAND MIB
#define NO_BAND UINT64_MAX

struct storage_decoder {
    struct source decoded;
    const struct source *file;
    const struct storage_map *map;
    uint8_t *band;
    uint64_t band_size, band_index, tile_size;

    /* Of a deflated storage: */
    z_stream stream;
    bool started;
    uint64_t consumed, produced;
    uint8_t input[16 * KIB];
};

static int inflate_next(struct storage_decoder *decoder, uint8_t *bytes, size_t length)
{
    z_stream *stream = &decoder->stream;
    const struct tile *packed = decoder->map->tiles;
    stream->next_out = bytes;
    stream->avail_out = (uInt)length;
    while (stream->avail_out) {
        if (!stream->avail_in) {
            size_t more = MIN(sizeof decoder->input, packed->length - decoder->consumed);
            TRY(source_read(decoder->file, decoder->input, more,
                            packed->offset + decoder->consumed));
            decoder->consumed += more;
            stream->next_in = decoder->input;
            stream->avail_in = (uInt)more;
        }
        int result = inflate(stream, Z_NO_FLUSH);
        if (result != Z_OK && (result != Z_STREAM_END || stream->avail_out))
            return result == Z_MEM_ERROR ? -ENOMEM : -ENOTSUP;
    }
    decoder->produced += length;
    return 0;
}

static int inflate_band(struct storage_decoder *decoder, uint64_t start, size_t length)
{
    if (!decoder->started && inflateInit2(&decoder->stream, -MAX_WBITS) != Z_OK)
        return -ENOMEM;
    decoder->started = true;
    start += decoder->map->skip;
    if (start < decoder->produced)
        return -ENOTSUP;
    while (decoder->produced < start)
        TRY(inflate_next(decoder, decoder->band,
                         MIN(start - decoder->produced, decoder->band_size)));
    return inflate_next(decoder, decoder->band, length);
}

/* Copies the part of a tile that lies within the tensor, a run of the last axis at a time. `corner`
 * is the tile's first element, and `extent` the shape of that part. */
static void place_tile(const struct storage_map *map, const uint8_t *tile, const uint64_t *corner,
                       const uint64_t *extent, uint8_t *band)
{
    uint64_t index[TENSOR_RANK_MAX] = {0};
    for (unsigned last = map->rank - 1;;) {
        uint64_t from = 0, to = 0;
        for (unsigned axis = 0; axis < map->rank; axis++) {
            from = from * map->tile_shape[axis] + index[axis];
            to = to * map->shape[axis] + (axis ? corner[axis] : 0) + index[axis];
        }
        memcpy(band + to * map->element_size, tile + from * map->element_size,
               extent[last] * map->element_size);
        unsigned axis = last;
        for (; axis && ++index[axis - 1] == extent[axis - 1]; axis--)
            index[axis - 1] = 0;
        if (!axis)
            return;
    }
}

static int assemble_band(struct storage_decoder *decoder, uint64_t row, size_t length)
{
    const struct storage_map *map = decoder->map;
    uint64_t across = map->count / storage_map_tiles_along(map, 0);
    memset(decoder->band, 0, length);
    for (uint64_t number = row * across; number < (row + 1) * across; number++) {
        uint64_t corner[TENSOR_RANK_MAX] = {0}, extent[TENSOR_RANK_MAX] = {0}, rest = number;
        for (unsigned axis = map->rank; axis--; rest /= storage_map_tiles_along(map, axis)) {
            corner[axis] = rest % storage_map_tiles_along(map, axis) * map->tile_shape[axis];
            extent[axis] = MIN(map->tile_shape[axis], map->shape[axis] - corner[axis]);
        }
        if (!map->tiles[number].length)
            continue;
        AUTO_FREE uint8_t *tile = NULL;
        TRY(tile_filters_undo(decoder->file, map, &map->tiles[number], decoder->tile_size, &tile));
        place_tile(map, tile, corner, extent, decoder->band);
    }
    return 0;
}

static int load_band(struct storage_decoder *decoder, uint64_t index)
{
    if (decoder->band_index == index)
        return 0;
    if (!decoder->band && !(decoder->band = malloc(decoder->band_size)))
        return -ENOMEM;
    uint64_t start = index * decoder->band_size;
    size_t length = MIN(decoder->band_size, decoder->map->size - start);
    decoder->band_index = NO_BAND;
    TRY(decoder->map->form == STORAGE_DEFLATED ? inflate_band(decoder, start, length)
                                               : assemble_band(decoder, index, length));
    decoder->band_index = index;
    return 0;
}

/* Each tile is then a band as it stands in the file, however big. */
static bool needs_no_decoding(const struct storage_map *map)
{
    return map->form == STORAGE_TILED && !map->filter_count &&
           memcmp(map->shape + 1, map->tile_shape + 1, (map->rank - 1) * sizeof *map->shape) == 0;
}

static int read_in_band(struct storage_decoder *decoder, uint64_t index, uint64_t within,
                        uint8_t *bytes, size_t length)
{
    if (!needs_no_decoding(decoder->map)) {
        TRY(load_band(decoder, index));
        memcpy(bytes, decoder->band + within, length);
        return 0;
    }
    const struct tile *tile = &decoder->map->tiles[index];
    if (tile->length)
        return within + length <= tile->length
                   ? source_read(decoder->file, bytes, length, tile->offset + within)
                   : -ENOTSUP;
    memset(bytes, 0, length);
    return 0;
}

static int read_decoded(const struct source *source, void *bytes, size_t length, uint64_t offset)
{
    struct storage_decoder *decoder = source->context;
    for (size_t done = 0, part; done < length; done += part) {
        uint64_t index = (offset + done) / decoder->band_size;
        uint64_t within = (offset + done) % decoder->band_size;
        part = MIN(length - done, decoder->band_size - within);
        TRY(read_in_band(decoder, index, within, (uint8_t *)bytes + done, part));
    }
    return 0;
}

int storage_decoder_open(const struct source *file, const struct storage_map *map, bool in_order,
                         struct storage_decoder **opened)
{
    uint64_t band_size = in_order ? MIN(map->size, STREAM_BAND) : map->size, tile_size = 0;
    if (map->form == STORAGE_TILED) {
        band_size = map->size / map->shape[0] * MIN(map->tile_shape[0], map->shape[0]);
        tile_size = map->element_size;
        for (unsigned axis = 0; axis < map->rank; axis++)
            tile_size *= map->tile_shape[axis];
    }
    if (!needs_no_decoding(map) && MAX(band_size, tile_size) > LIMIT_DECODED_BYTES)
        return -ENOTSUP;
    struct storage_decoder *decoder = *opened = calloc(1, sizeof *decoder);
    if (!decoder)
        return -ENOMEM;
    decoder->decoded = map->bytes ? source_of_memory(map->bytes, map->size)
                                  : (struct source){read_decoded, map->size, decoder, -1};
    decoder->file = file;
    decoder->map = map;
    decoder->band_size = band_size;
    decoder->band_index = NO_BAND;
    decoder->tile_size = tile_size;
    return 0;
}

const struct source *storage_decoder_source(const struct storage_decoder *decoder)
{
    return &decoder->decoded;
}

void storage_decoder_close(struct storage_decoder *decoder)
{
    if (!decoder)
        return;
    if (decoder->started)
        inflateEnd(&decoder->stream);
    free(decoder->band);
    free(decoder);
}
