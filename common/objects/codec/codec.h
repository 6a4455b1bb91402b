/* A chunk to its stored form, a blob, and back. docs/pack-format.md has the layout. */
#pragma once

#include "objects/codec/encoding_choice.h"

#define CHUNK_MAX ((size_t)256 << 10)
#define BLOB_OVERHEAD ((size_t)4 + 4 * WIDTH_MAX)
#define BLOB_MAX (CHUNK_MAX + BLOB_OVERHEAD)

/* One thread's working memory. A zeroed one is ready. */
struct codec {
    struct ZSTD_CCtx_s *huffman, *matches;
    struct ZSTD_DCtx_s *decoder;
    uint8_t *planes;
};

void codec_free(struct codec *codec);

/* Writes at most `length` + BLOB_OVERHEAD bytes and returns their count, after decoding them again
 * as a check. `scratch` has room for the chunk. If `*delta`, it holds a base, and `*delta` stays
 * true if the blob needs that base. */
int blob_encode(struct codec *codec, const uint8_t *chunk, size_t length, struct element element,
                uint8_t *scratch, bool *delta, uint8_t *blob);
/* If `delta`, `chunk` holds the base before the call. The blob is untrusted. */
int blob_decode(struct codec *codec, const uint8_t *blob, size_t size, bool delta, uint8_t *chunk,
                size_t length);
/* The elements that a blob was encoded as, to encode its chunk again. */
struct element blob_element(const uint8_t *blob, size_t size);
