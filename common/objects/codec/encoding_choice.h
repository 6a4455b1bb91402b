/* Chooses how to encode a chunk, from a sample of it. Any choice decodes to the same bytes. */
#pragma once

#include "objects/codec/planes.h"

/* What a chunk consists of. A width of 0 means that nobody knows. */
struct element {
    uint8_t width;
    bool floating;
};

enum method {
    METHOD_RAW,     /* noise */
    METHOD_HUFFMAN, /* skewed bytes without repeats */
    METHOD_MATCHES, /* zstd level 1 */
};

struct encoding {
    unsigned width;
    unsigned lead; /* bytes before the first element */
    enum transform transform;
    enum method method[WIDTH_MAX];
};

/* `base` is NULL, or as long as `bytes`. */
struct encoding encoding_choose(const uint8_t *bytes, const uint8_t *base, size_t length,
                                struct element element);
