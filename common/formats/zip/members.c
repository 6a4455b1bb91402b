#include "formats/zip/members.h"

#include "formats/format.h"
#include "formats/tensors/storage_decoder.h"
#include "formats/zip/zip.h"

#include <stdio.h>

struct unpacking {
    struct listing *listing;
    bool is_keras; /* whose one file of weights needs no name, and whose JSON is settings */
    size_t listed;
    uint64_t inflated;
};

/* One member's bytes: a run of the file, or what that inflates to. */
struct member_bytes {
    struct span packed;
    uint8_t *inflated;
};

static int read_stored(const struct source *source, void *bytes, size_t length, uint64_t offset)
{
    const struct span *packed = source->context;
    return span_read(*packed, packed->start + offset, bytes, length);
}

static int inflate_member(struct span packed, uint64_t size, uint8_t **bytes)
{
    AUTO_FREE struct storage_map *map =
        storage_map_deflated((struct tile){packed.start, packed.end - packed.start, 0}, 0, size);
    struct storage_decoder *decoder;
    if (!map)
        return -ENOMEM;
    if (!storage_map_fits(map, packed.end))
        return -ENOTSUP;
    TRY(storage_decoder_open(packed.source, map, true, &decoder));
    int result = (*bytes = malloc(size))
                     ? source_read(storage_decoder_source(decoder), *bytes, size, 0)
                     : -ENOMEM;
    storage_decoder_close(decoder);
    return result;
}

/* From the member's offsets to the file's. What lies in an inflated member is copied. */
static int relocate(struct tensor *tensor, const struct member_bytes *member)
{
    if (!member->inflated) {
        tensor->storage_offset += member->packed.start;
        for (size_t i = 0; tensor->map && i < tensor->map->count; i++)
            tensor->map->tiles[i].offset += member->packed.start;
        return 0;
    }
    uint64_t offset = TAKE(tensor->storage_offset, 0), length = TAKE(tensor->storage_length, 0);
    tensor->text_length = 0;
    free(TAKE(tensor->map, NULL));
    return !length || (tensor->map = storage_map_copied(member->inflated + offset, length))
               ? 0
               : -ENOMEM;
}

static int take_over(struct listing *listing, const char *prefix, struct contents *inner,
                     const struct member_bytes *member)
{
    char name[LIMIT_NAME_BYTES];
    const char *dot = *prefix ? "." : "";
    if (*prefix && inner->tensors.count)
        TRY(listing_add_key(listing, prefix));
    for (size_t i = 0; !*prefix && i < inner->keys.count; i++)
        TRY(listing_add_key(listing, inner->keys.items[i]));
    VEC_EACH (scalar, &inner->scalars) {
        snprintf(name, sizeof name, "%s%s%s", prefix, dot, scalar->name);
        TRY(listing_add_scalar(listing, name, scalar->value));
    }
    VEC_EACH (tensor, &inner->tensors) {
        snprintf(name, sizeof name, "%s%s%s", prefix, dot, tensor->name);
        TRY(relocate(tensor, member));
        struct tensor moved = *tensor;
        tensor->map = NULL;
        TRY(listing_add_tensor(listing, name, &moved));
    }
    return 0;
}

static int list_bytes(struct unpacking *unpacking, const struct zip_member *member,
                      struct member_bytes *bytes)
{
    struct source source =
        bytes->inflated ? source_of_memory(bytes->inflated, member->size)
                        : (struct source){read_stored, member->packed_size, &bytes->packed, -1};
    CLEANUP(contents_release) struct contents inner = {0};
    struct listing listing = {&inner, .file_size = source.size};
    int result = format_list(&source, member->name, &listing);
    if (result != -ENODATA && result != -EBADMSG)
        TRY(result);
    char prefix[sizeof member->name];
    const char *dot = strrchr(member->name, '.');
    size_t length = dot && !strchr(dot, '/') ? (size_t)(dot - member->name) : strlen(member->name);
    snprintf(prefix, sizeof prefix, "%.*s", unpacking->is_keras ? 0 : (int)length, member->name);
    return take_over(unpacking->listing, prefix, &inner, bytes);
}

static int list_member(void *context, const struct zip *zip, const struct zip_member *member)
{
    struct unpacking *unpacking = context;
    bool deflated = member->method == ZIP_DEFLATED && !member->encrypted &&
                    member->size <= LIMIT_INFLATED_MEMBERS_BYTES - unpacking->inflated;
    if (!member->size || !(deflated || zip_is_stored(member)) || str_ends(member->name, ".npy") ||
        (unpacking->is_keras && str_ends(member->name, ".json")) ||
        unpacking->listed++ >= LIMIT_LISTED_MEMBERS)
        return 0;
    AUTO_FREE uint8_t *inflated = NULL;
    struct span packed;
    int result = zip_member_data(zip, member, &packed);
    if (result == 0 && deflated) {
        unpacking->inflated += member->size;
        result = inflate_member(packed, member->size, &inflated);
    }
    if (result < 0)
        return result == -ENODATA || result == -ENOTSUP ? 0 : result;
    return list_bytes(unpacking, member, &(struct member_bytes){packed, inflated});
}

int members_list(struct span file, struct listing *listing)
{
    const char *format = listing->contents->check.format;
    if (!format || str_starts(format, "torch") ||
        !span_has(file, file.start, ZIP_MEMBER_SIGNATURE, 4))
        return 0;
    struct zip zip;
    TRY(zip_find_last(file, &zip));
    return zip_each(&zip, list_member,
                    &(struct unpacking){listing, .is_keras = str_equal(format, "keras")});
}
