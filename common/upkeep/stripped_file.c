#include "upkeep/stripped_file.h"

#include "sets/weights.h"

#define BLOCK MIB

struct storage {
    struct stripped_range range;
    bool optimizer;
};

typedef VEC(struct storage) storages;

static int by_start(const void *a, const void *b)
{
    return ORDER(((const struct storage *)a)->range.start,
                 ((const struct storage *)b)->range.start);
}

/* Those that overlap become one. */
static int list_storages(const struct contents *contents, uint64_t size, storages *all)
{
    VEC_EACH (tensor, &contents->tensors) {
        uint64_t start = tensor->storage_offset, length = tensor->storage_length;
        if (length && start <= size && length <= size - start)
            TRY(VEC_PUSH(all, (struct storage){{start, start + length},
                                               tensor_is_optimizer_state(contents, tensor)}));
    }
    VEC_SORT(all, by_start);
    size_t kept = 0;
    VEC_EACH (storage, all) {
        struct storage *last = kept ? &all->items[kept - 1] : NULL;
        if (last && storage->range.start < last->range.end) {
            last->range.end = MAX(last->range.end, storage->range.end);
            last->optimizer &= storage->optimizer;
        } else {
            all->items[kept++] = *storage;
        }
    }
    all->count = kept;
    return 0;
}

static int ends_by(const void *range, const void *offset)
{
    return ((const struct stripped_range *)range)->end <= *(const uint64_t *)offset ? -1 : 1;
}

static int read_stripped(const struct source *source, void *bytes, size_t length, uint64_t offset)
{
    const struct stripped_file *file = source->context;
    size_t next = VEC_COUNT_BEFORE(&file->ranges, &offset, ends_by);
    for (uint64_t at = offset, end = offset + length, stop; at < end; at = stop) {
        const struct stripped_range *range =
            next < file->ranges.count ? &file->ranges.items[next] : NULL;
        bool inside = range && range->start <= at;
        stop = MIN(end, !range ? end : inside ? range->end : range->start);
        char *to = (char *)bytes + (at - offset);
        if (inside)
            memset(to, 0, stop - at);
        else
            TRY(source_read(file->whole, to, stop - at, at));
        next += inside;
    }
    return 0;
}

int stripped_file_make(const struct source *whole, const struct contents *contents,
                       struct stripped_file *file, struct buf *cut_out)
{
    AUTO_VEC storages all = {0};
    *file = (struct stripped_file){{read_stripped, whole->size, file, -1}, .whole = whole};
    TRY(list_storages(contents, whole->size, &all));
    VEC_EACH (storage, &all) {
        if (!storage->optimizer)
            continue;
        TRY(VEC_PUSH(&file->ranges, storage->range));
        file->bytes += storage->range.end - storage->range.start;
        if (storage == all.items || !storage[-1].optimizer)
            buf_printf(cut_out, "%s%llu", cut_out->length ? "," : "",
                       (unsigned long long)storage->range.start);
        if (storage == VEC_LAST(&all) || !storage[1].optimizer)
            buf_printf(cut_out, "-%llu", (unsigned long long)storage->range.end);
    }
    return cut_out->error;
}

int stripped_file_hash(const struct stripped_file *file, struct hash *hash, const struct pace *pace)
{
    AUTO_FREE struct hasher *hasher = hasher_new();
    AUTO_FREE char *block = malloc(BLOCK);
    if (!hasher || !block)
        return -ENOMEM;
    for (uint64_t at = 0, length; (length = MIN(BLOCK, file->source.size - at)); at += length) {
        TRY(source_read(&file->source, block, length, at));
        hasher_add(hasher, block, length);
        TRY(pace_step(pace, length));
    }
    *hash = hasher_result(hasher);
    return 0;
}

void stripped_file_free(struct stripped_file *file)
{
    VEC_FREE(&file->ranges);
}
