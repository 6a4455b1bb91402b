#include "objects/codec/codec.h"

#define ZSTD_STATIC_LINKING_ONLY /* for the name of one parameter, which a library may refuse */
#include <zstd.h>

struct blob_head {
    uint8_t width, transform, lead, floating;
    uint32_t plane_size[WIDTH_MAX]; /* only `width` of them are stored */
};

static size_t head_size(unsigned width)
{
    return offsetof(struct blob_head, plane_size) + width * sizeof(uint32_t);
}

void codec_free(struct codec *codec)
{
    ZSTD_freeCCtx(codec->huffman);
    ZSTD_freeCCtx(codec->matches);
    ZSTD_freeDCtx(codec->decoder);
    free(codec->planes);
    *codec = (struct codec){0};
}

static int prepare_decoding(struct codec *codec)
{
    if (!codec->planes)
        codec->planes = malloc(CHUNK_MAX);
    if (!codec->decoder)
        codec->decoder = ZSTD_createDCtx();
    return codec->planes && codec->decoder ? 0 : -ENOMEM;
}

static int prepare_encoding(struct codec *codec)
{
    if (!codec->matches && (codec->matches = ZSTD_createCCtx()))
        ZSTD_CCtx_setParameter(codec->matches, ZSTD_c_compressionLevel, 1);
    if (!codec->huffman && (codec->huffman = ZSTD_createCCtx())) {
        /* A match finder that skips nearly everything leaves zstd's Huffman stage alone. */
        ZSTD_CCtx_setParameter(codec->huffman, ZSTD_c_strategy, ZSTD_fast);
        ZSTD_CCtx_setParameter(codec->huffman, ZSTD_c_targetLength, 131072);
        ZSTD_CCtx_setParameter(codec->huffman, ZSTD_c_hashLog, 6);
        ZSTD_CCtx_setParameter(codec->huffman, ZSTD_c_minMatch, 7);
        if (ZSTD_isError(ZSTD_CCtx_setParameter(codec->huffman, ZSTD_c_literalCompressionMode, 1)))
            ZSTD_CCtx_setParameter(codec->huffman, ZSTD_c_targetLength, 0);
    }
    return codec->matches && codec->huffman ? prepare_decoding(codec) : -ENOMEM;
}

static struct planes planes_in(const struct codec *codec, const struct blob_head *head,
                               size_t length)
{
    struct planes planes = {head->width, head->transform, (length - head->lead) / head->width, {0}};
    for (unsigned k = 0; k < head->width; k++)
        planes.plane[k] = codec->planes + k * planes.count;
    return planes;
}

/* A plane that does not shrink is stored as it is, which its size tells. */
static size_t encode_plane(struct codec *codec, enum method method, const uint8_t *plane,
                           size_t count, uint8_t *out)
{
    if (method != METHOD_RAW && count) {
        ZSTD_CCtx *context = method == METHOD_HUFFMAN ? codec->huffman : codec->matches;
        size_t size = ZSTD_compress2(context, out, count - 1, plane, count);
        if (!ZSTD_isError(size))
            return size;
    }
    if (out != plane)
        memcpy(out, plane, count);
    return count;
}

int blob_encode(struct codec *codec, const uint8_t *chunk, size_t length, struct element element,
                uint8_t *scratch, bool *delta, uint8_t *blob)
{
    TRY(prepare_encoding(codec));
    struct encoding encoding = encoding_choose(chunk, *delta ? scratch : NULL, length, element);
    *delta = encoding.transform == TRANSFORM_DELTA;
    struct blob_head head = {encoding.width,
                             encoding.transform,
                             encoding.lead,
                             element.width ? element.floating : encoding.width > 1,
                             {0}};
    struct planes planes = planes_in(codec, &head, length);
    size_t size = head_size(head.width), tail = (length - head.lead) % head.width;
    memcpy(blob + size, chunk, head.lead);
    memcpy(blob + size + head.lead, chunk + length - tail, tail);
    size += head.lead + tail;
    for (unsigned k = 0; k < head.width && encoding.method[k] == METHOD_RAW; k++)
        planes.plane[k] = blob + size + k * planes.count; /* where it will stay */
    planes_split(&planes, chunk + head.lead, scratch + head.lead);
    for (unsigned k = 0; k < head.width; k++) {
        head.plane_size[k] =
            encode_plane(codec, encoding.method[k], planes.plane[k], planes.count, blob + size);
        size += head.plane_size[k];
    }
    memcpy(blob, &head, head_size(head.width));

    bool sound = blob_decode(codec, blob, size, *delta, scratch, length) == 0 &&
                 memcmp(scratch, chunk, length) == 0;
    return sound ? (int)size : -EIO;
}

static bool read_head(const uint8_t *blob, size_t size, struct blob_head *head)
{
    *head = (struct blob_head){0};
    memcpy(head, blob, MIN(size, sizeof *head));
    return head->width && head->width <= WIDTH_MAX && !(head->width & (head->width - 1)) &&
           head->transform <= TRANSFORM_DELTA && head->lead < head->width &&
           size >= head_size(head->width);
}

int blob_decode(struct codec *codec, const uint8_t *blob, size_t size, bool delta, uint8_t *chunk,
                size_t length)
{
    struct blob_head head;
    if (!read_head(blob, size, &head) || length > CHUNK_MAX || head.lead > length ||
        delta != (head.transform == TRANSFORM_DELTA))
        return -EBADMSG;
    size_t at = head_size(head.width), tail = (length - head.lead) % head.width;
    uint64_t total = at + head.lead + tail;
    for (unsigned k = 0; k < head.width; k++)
        total += head.plane_size[k];
    if (total != size)
        return -EBADMSG;

    TRY(prepare_decoding(codec));
    memcpy(chunk, blob + at, head.lead);
    memcpy(chunk + length - tail, blob + at + head.lead, tail);
    at += head.lead + tail;
    struct planes planes = planes_in(codec, &head, length);
    for (unsigned k = 0; k < head.width; at += head.plane_size[k++]) {
        if (head.plane_size[k] == planes.count)
            planes.plane[k] = (uint8_t *)blob + at;
        else if (ZSTD_decompressDCtx(codec->decoder, planes.plane[k], planes.count, blob + at,
                                     head.plane_size[k]) != planes.count)
            return -EBADMSG;
    }
    planes_join(&planes, chunk + head.lead);
    return 0;
}

struct element blob_element(const uint8_t *blob, size_t size)
{
    struct blob_head head;
    if (!read_head(blob, size, &head) || head.lead)
        return (struct element){0};
    return (struct element){head.width, head.floating != 0};
}
