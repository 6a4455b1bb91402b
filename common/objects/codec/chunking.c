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

static void drop_overlaps(struct cutter *cutter)
{
    size_t kept = 0;
    uint64_t end = 0;
    VEC_SORT(&cutter->regions, compare_regions);
    VEC_EACH (region, &cutter->regions) {
        if (region->offset >= end) {
            end = region->offset + region->length;
            cutter->regions.items[kept++] = *region;
        }
    }
    cutter->regions.count = kept;
}

int cutter_start(struct cutter *cutter, int fd, uint64_t size, const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_gear);
    *cutter = (struct cutter){.source = source_of_fd(fd, size)};
    CLEANUP(contents_free) struct contents contents = {0};
    TRY(format_contents(&cutter->source, name, &contents));
    VEC_EACH (tensor, &contents.tensors) {
        struct region region = {tensor->storage_offset, tensor->storage_length,
                                hash64(tensor->name, strlen(tensor->name)),
                                element_of(tensor->dtype)};
        if (region.length >= TENSOR_MIN && region.offset <= size &&
            region.length <= size - region.offset)
            TRY(VEC_PUSH(&cutter->regions, region));
    }
    drop_overlaps(cutter);
    return 0;
}

int cutter_next(struct cutter *cutter, uint8_t *chunk, struct cut *cut)
{
    const struct region *region =
        cutter->next < cutter->regions.count ? &cutter->regions.items[cutter->next] : NULL;
    bool inside = region && cutter->offset >= region->offset;
    uint64_t end = region ? region->offset + (inside ? region->length : 0) : cutter->source.size;
    *cut = (struct cut){.length = MIN(end - cutter->offset, CHUNK_MAX)};
    if (!cut->length)
        return 0;
    TRY(source_read(&cutter->source, chunk, cut->length, cutter->offset));
    if (inside) {
        cut->element = region->element;
        cut->label = region->label + (cutter->offset - region->offset) / CHUNK_MAX;
        cutter->next += cutter->offset + cut->length == end;
    } else {
        cut->length = content_cut(chunk, cut->length);
    }
    cutter->offset += cut->length;
    return 1;
}

void cutter_free(struct cutter *cutter)
{
    VEC_FREE(&cutter->regions);
}
