/* Cuts a file into chunks: every 256 KiB from the start of each tensor, and by content elsewhere,
 * so that the same bytes give the same chunks wherever they lie. */
#pragma once

#include "objects/codec/codec.h"
#include "sys/containers/vec.h"
#include "sys/source.h"

struct region {
    uint64_t offset, length, label;
    struct element element;
};

struct chunker {
    struct source source;
    VEC(struct region) regions; /* the tensors' storages, in order and apart */
    size_t next;
    uint64_t offset;
};

struct cut {
    uint32_t length;
    struct element element;
    uint64_t label; /* equal for the same stretch of tensors of one name; 0 outside tensors */
};

/* Free the chunker either way. */
int chunker_start(struct chunker *chunker, const struct source *source, const char *name);
/* Reads the next chunk into `chunk`, which has CHUNK_MAX bytes. Returns 1, or 0 at the end. */
int chunker_next(struct chunker *chunker, uint8_t *chunk, struct cut *cut);
void chunker_free(struct chunker *chunker);
