#include "formats/compressed/decoder.h"

#include "formats/compressed/compression.h"

#include <bzlib.h>
#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#define ZLIB_OR_GZIP (32 + MAX_WBITS)
#define DEFLATE_FLUSH "\0\0\xff\xff"
#define ZSTD_BLOCK_HEADER_SIZE 3
#define LZ4_BLOCK_HEADER_SIZE 4
/* zstd and lz4 share these frames, which hold no content. The lowest 4 bits are free. */
#define SKIPPABLE_FRAME 0x184d2a50

/* What a library has left of its input and its room. */
struct flow {
    uint8_t *in, *out;
    size_t in_left, out_left;
};

struct decoder {
    struct span file; /* what is not yet in `input` */
    enum compression compression;
    enum stream_state state;
    bool started;
    bool at_block; /* zstd or lz4 waits for a block's header */
    union {
        z_stream zlib;
        bz_stream bzip2;
        lzma_stream lzma;
        ZSTD_DCtx *zstd;
        LZ4F_dctx *lz4;
    };
    struct flow flow;
    uint8_t input[64 * KIB];
};

static void advance(struct flow *flow, size_t taken, size_t given)
{
    *flow = (struct flow){flow->in + taken, flow->out + given, flow->in_left - taken,
                          flow->out_left - given};
}

/* Each step returns 1 at the end of a stream, and else 0. */
static int step_zlib(struct decoder *decoder, struct flow *flow)
{
    z_stream *stream = &decoder->zlib;
    stream->next_in = flow->in;
    stream->avail_in = (uInt)flow->in_left;
    stream->next_out = flow->out;
    stream->avail_out = (uInt)flow->out_left;
    int result = inflate(stream, Z_NO_FLUSH);
    advance(flow, flow->in_left - stream->avail_in, flow->out_left - stream->avail_out);
    if (result == Z_MEM_ERROR)
        return -ENOMEM;
    return result == Z_STREAM_END ? 1 : result == Z_OK || result == Z_BUF_ERROR ? 0 : -EBADMSG;
}

static int step_bzip2(struct decoder *decoder, struct flow *flow)
{
    bz_stream *stream = &decoder->bzip2;
    stream->next_in = (char *)flow->in;
    stream->avail_in = (unsigned)flow->in_left;
    stream->next_out = (char *)flow->out;
    stream->avail_out = (unsigned)flow->out_left;
    int result = BZ2_bzDecompress(stream);
    advance(flow, flow->in_left - stream->avail_in, flow->out_left - stream->avail_out);
    if (result == BZ_MEM_ERROR)
        return -ENOMEM;
    return result == BZ_STREAM_END ? 1 : result == BZ_OK ? 0 : -EBADMSG;
}

static int step_lzma(struct decoder *decoder, struct flow *flow)
{
    lzma_stream *stream = &decoder->lzma;
    stream->next_in = flow->in;
    stream->avail_in = flow->in_left;
    stream->next_out = flow->out;
    stream->avail_out = flow->out_left;
    lzma_ret result = lzma_code(stream, LZMA_RUN);
    advance(flow, flow->in_left - stream->avail_in, flow->out_left - stream->avail_out);
    bool goes_on = result == LZMA_OK || result == LZMA_BUF_ERROR;
    return result == LZMA_STREAM_END ? 1 : goes_on ? 0 : -EBADMSG;
}

static int step_zstd(struct decoder *decoder, struct flow *flow)
{
    ZSTD_inBuffer in = {flow->in, flow->in_left, 0};
    ZSTD_outBuffer out = {flow->out, flow->out_left, 0};
    size_t wanted = ZSTD_decompressStream(decoder->zstd, &out, &in);
    advance(flow, in.pos, out.pos);
    decoder->at_block = wanted == ZSTD_BLOCK_HEADER_SIZE;
    return ZSTD_isError(wanted) ? -EBADMSG : !wanted;
}

static int step_lz4(struct decoder *decoder, struct flow *flow)
{
    size_t taken = flow->in_left, given = flow->out_left;
    size_t wanted = LZ4F_decompress(decoder->lz4, flow->out, &given, flow->in, &taken, NULL);
    advance(flow, taken, given);
    decoder->at_block = wanted == LZ4_BLOCK_HEADER_SIZE;
    return LZ4F_isError(wanted) ? -EBADMSG : !wanted;
}

static int (*const steps[])(struct decoder *decoder, struct flow *flow) = {
    [COMPRESSION_GZIP] = step_zlib,   [COMPRESSION_ZLIB] = step_zlib,
    [COMPRESSION_BZIP2] = step_bzip2, [COMPRESSION_XZ] = step_lzma,
    [COMPRESSION_LZMA] = step_lzma,   [COMPRESSION_ZSTD] = step_zstd,
    [COMPRESSION_LZ4] = step_lz4,
};

static bool start_library(struct decoder *decoder)
{
    switch (decoder->compression) {
    case COMPRESSION_BZIP2:
        decoder->bzip2 = (bz_stream){0};
        return BZ2_bzDecompressInit(&decoder->bzip2, 0, 0) == BZ_OK;
    case COMPRESSION_XZ:
    case COMPRESSION_LZMA:
        decoder->lzma = (lzma_stream)LZMA_STREAM_INIT;
        return lzma_auto_decoder(&decoder->lzma, LIMIT_DECODER_BYTES, 0) == LZMA_OK;
    case COMPRESSION_ZSTD: /* whose own limit is the same */
        return (decoder->zstd = ZSTD_createDCtx()) != NULL;
    case COMPRESSION_LZ4:
        return !LZ4F_isError(LZ4F_createDecompressionContext(&decoder->lz4, LZ4F_VERSION));
    default:
        decoder->zlib = (z_stream){0};
        return inflateInit2(&decoder->zlib, ZLIB_OR_GZIP) == Z_OK;
    }
}

static void end_library(struct decoder *decoder)
{
    switch (TAKE(decoder->started, false) ? decoder->compression : COMPRESSION_NONE) {
    case COMPRESSION_NONE:
        break;
    case COMPRESSION_BZIP2:
        BZ2_bzDecompressEnd(&decoder->bzip2);
        break;
    case COMPRESSION_XZ:
    case COMPRESSION_LZMA:
        lzma_end(&decoder->lzma);
        break;
    case COMPRESSION_ZSTD:
        ZSTD_freeDCtx(decoder->zstd);
        break;
    case COMPRESSION_LZ4:
        LZ4F_freeDecompressionContext(decoder->lz4);
        break;
    default:
        inflateEnd(&decoder->zlib);
    }
}

static int read_signature(struct span rest, uint8_t signature[COMPRESSION_SIGNATURE_MAX])
{
    memset(signature, 0, COMPRESSION_SIGNATURE_MAX);
    return span_read(rest, rest.start, signature,
                     MIN(rest.end - rest.start, COMPRESSION_SIGNATURE_MAX));
}

int decoder_open(struct span file, struct decoder **decoder)
{
    uint8_t signature[COMPRESSION_SIGNATURE_MAX];
    TRY(read_signature(file, signature));
    enum compression compression = compression_of(signature);
    if (!compression)
        return -EBADMSG;
    if (!(*decoder = calloc(1, sizeof **decoder)))
        return -ENOMEM;
    (*decoder)->file = file;
    (*decoder)->compression = compression;
    (*decoder)->flow.in = (*decoder)->input;
    return 0;
}

static int end_stream(struct decoder *decoder)
{
    struct span rest = decoder->file;
    uint8_t signature[COMPRESSION_SIGNATURE_MAX];
    end_library(decoder);
    rest.start -= decoder->flow.in_left;
    TRY(read_signature(rest, signature));
    bool skippable = decoder->compression >= COMPRESSION_ZSTD &&
                     (load_le(signature, 4) & ~15) == SKIPPABLE_FRAME;
    if (!skippable && compression_of(signature) != decoder->compression)
        decoder->state = rest.start < rest.end ? STREAM_FOLLOWED : STREAM_ENDED;
    return 0;
}

static int stop_short(struct decoder *decoder)
{
    struct span all = span_of(decoder->file.source);
    all.end = decoder->file.end;
    int flushed = steps[decoder->compression] == step_zlib
                      ? span_ends_with(all, DEFLATE_FLUSH, sizeof DEFLATE_FLUSH - 1)
                      : decoder->at_block;
    decoder->state = flushed ? STREAM_FLUSHED : STREAM_CUT;
    return MIN(flushed, 0);
}

static int decode_some(struct decoder *decoder)
{
    struct flow *flow = &decoder->flow;
    struct span *file = &decoder->file;
    if (!decoder->started && !(decoder->started = start_library(decoder)))
        return -ENOMEM;
    if (!flow->in_left) {
        flow->in = decoder->input;
        flow->in_left = MIN(sizeof decoder->input, file->end - file->start);
        TRY(span_read(*file, file->start, flow->in, flow->in_left));
        file->start += flow->in_left;
    }
    struct flow before = *flow;
    int ended = steps[decoder->compression](decoder, flow);
    if (ended)
        return ended < 0 ? ended : end_stream(decoder);
    if (flow->in != before.in || flow->out != before.out)
        return 0;
    return flow->in_left ? -EBADMSG : stop_short(decoder);
}

ssize_t decoder_read(struct decoder *decoder, void *bytes, size_t room)
{
    decoder->flow.out = bytes;
    decoder->flow.out_left = room;
    while (decoder->flow.out_left && decoder->state == STREAM_GOES_ON)
        TRY(decode_some(decoder));
    return (ssize_t)(room - decoder->flow.out_left);
}

enum stream_state decoder_state(const struct decoder *decoder)
{
    return decoder->state;
}

void decoder_close(struct decoder *decoder)
{
    if (decoder)
        end_library(decoder);
    free(decoder);
}
