#include "objects/codec/chunking.h"

#include "formats/contents.h"
#include "sys/hash/hash.h"

#include <pthread.h>

/* A smaller tensor does not repay the entries of a chunk of its own. */
#define TENSOR_MIN 512
/* Content-defined chunks are about 128 KiB: this much, and then 2^16 bytes on average. */
#define CUT_MIN (64 * KIB)
#define CUT_BITS 16

static uint64_t gear[256];

static void fill_gear(void)
{
    for (unsigned value = 0; value < COUNT_OF(gear); value++)
        gear[value] = hash64(&(uint8_t){value}, 1);
}

static size_t content_cut(const uint8_t *bytes, size_t length)
{
    uint64_t rolling = 0;
    for (size_t i = CUT_MIN - 64; i < length; i++) {
        rolling = (rolling << 1) + gear[bytes[i]];
        if (rolling >> (64 - CUT_BITS) == 0 && i >= CUT_MIN)
            return i;
    }
    return length;
}

static struct element element_of(enum dtype dtype)
{
    if (dtype == DTYPE_OPAQUE)
        return (struct element){0};
    return (struct element){dtype_size(dtype_component(dtype)), dtype_is_float(dtype)};
}

/* A total order, so that the same view names a shared storage in every version. */
static int compare_regions(const void *left, const void *right)
{
    const struct region *a = left, *b = right;
    return a->offset != b->offset   ? ORDER(a->offset, b->offset)
           : a->length != b->length ? ORDER(b->length, a->length)
                                    : ORDER(a->label, b->label);
}

static void drop_overlaps(struct chunker *chunker)
{
    size_t kept = 0;
    uint64_t end = 0;
    VEC_SORT(&chunker->regions, compare_regions);
    VEC_EACH (region, &chunker->regions) {
        if (region->offset >= end) {
            end = region->offset + region->length;
            chunker->regions.items[kept++] = *region;
        }
    }
    chunker->regions.count = kept;
}

int chunker_start(struct chunker *chunker, const struct source *source, const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_gear);
    *chunker = (struct chunker){.source = *source};
    uint64_t size = source->size;
    CLEANUP(contents_free) struct contents contents = {0};
    TRY(contents_read_plain(&chunker->source, name, &contents));
    VEC_EACH (tensor, &contents.tensors) {
        struct region region = {tensor->storage_offset, tensor->storage_length,
                                hash64(tensor->name, strlen(tensor->name)),
                                element_of(tensor->dtype)};
        if (region.length >= TENSOR_MIN && region.offset <= size &&
            region.length <= size - region.offset)
            TRY(VEC_PUSH(&chunker->regions, region));
    }
    drop_overlaps(chunker);
    return 0;
}

int chunker_next(struct chunker *chunker, uint8_t *chunk, struct cut *cut)
{
    const struct region *region =
        chunker->next < chunker->regions.count ? &chunker->regions.items[chunker->next] : NULL;
    bool inside = region && chunker->offset >= region->offset;
    uint64_t end = region ? region->offset + (inside ? region->length : 0) : chunker->source.size;
    *cut = (struct cut){.length = MIN(end - chunker->offset, CHUNK_MAX)};
    if (!cut->length)
        return 0;
    TRY(source_read(&chunker->source, chunk, cut->length, chunker->offset));
    if (inside) {
        cut->element = region->element;
        cut->label = region->label + (chunker->offset - region->offset) / CHUNK_MAX;
        chunker->next += chunker->offset + cut->length == end;
    } else {
        cut->length = content_cut(chunk, cut->length);
    }
    chunker->offset += cut->length;
    return 1;
}

void chunker_free(struct chunker *chunker)
{
    VEC_FREE(&chunker->regions);
}
