/* The content of a compressed file as a source, which the parsers read like any other.
 *
 * A stream can only be decoded from its start. So the pages that were asked for are kept, and the
 * last few MiB that went by. Any other read backwards decodes anew, up to LIMIT_DECODING_PASSES.
 * Until decoded_source_measure() the size is LIMIT_FILE_BYTES, and reads past the real end give
 * zeros or fail: a parser that is run then proves nothing, but its pages are kept for a second run.
 * It must not move, and serves one thread. */
#pragma once

#include "formats/compressed/decoder.h"
#include "sys/containers/vec.h"

struct kept_page;

struct decoded_source {
    struct source source;
    int error;               /* why reads fail, as in cursor.h. It is sticky. */
    enum stream_state state; /* once it is measured */

    struct span packed;
    struct decoder *decoder;
    unsigned passes;
    uint64_t decoded; /* in this pass */
    uint8_t *recent;
    VEC(struct kept_page) kept;
};

/* Free it either way. */
int decoded_source_open(struct decoded_source *content, const struct source *packed);
/* Decodes to the end, and sets the size and the state. */
int decoded_source_measure(struct decoded_source *content);
void decoded_source_free(struct decoded_source *content);
