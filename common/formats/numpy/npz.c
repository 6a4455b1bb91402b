#include "formats/numpy/npz.h"

#include "formats/numpy/npy.h"
#include "formats/tensors/storage_map.h"
#include "formats/zip/inflate.h"

#include <stdio.h>

/* The storage's offset is within the inflated member. */
static int read_deflated_header(struct span packed, uint64_t size, struct npy_header *header)
{
    uint8_t start[256];
    int length = inflate_start(packed, start, sizeof start);
    TRY(length);
    struct source inflated = source_of_memory(start, (size_t)length);
    int result = npy_read_header(span_of(&inflated), header);
    return result == -ENODATA && size > (uint64_t)length ? -EBADMSG : result;
}

static bool is_readable_array(const struct zip_member *member)
{
    return str_ends(member->name, ".npy") && !member->encrypted &&
           (member->method == ZIP_STORED || member->method == ZIP_DEFLATED);
}

static int check_array(const struct zip *zip, const struct zip_member *member, struct check *check)
{
    struct span data;
    struct npy_header header;
    TRY(zip_member_data(zip, member, &data));
    /* A file of that name in a zip of other things need be no array. */
    if (member->size < 12 && !str_equal(check->format, "npz"))
        return 0;
    if (member->method == ZIP_STORED)
        return npy_check_span(data, check);
    TRY(read_deflated_header(data, member->size, &header));
    uint64_t end = header.tensor.storage_offset + header.tensor.storage_length;
    return end > member->size ? -ENODATA : 0;
}

int npz_check_member(const struct zip *zip, const struct zip_member *member, struct check *check)
{
    int result = is_readable_array(member) ? check_array(zip, member, check) : 0;
    if (result == -ENODATA)
        return check_incomplete(check, "one of its arrays is cut short");
    return error_is_finding(result) ? 0 : result;
}

static int list_array(const struct zip *zip, const struct zip_member *member,
                      struct listing *listing)
{
    char name[sizeof member->name];
    snprintf(name, sizeof name, "%.*s", (int)(strlen(member->name) - strlen(".npy")), member->name);
    struct span data;
    TRY(zip_member_data(zip, member, &data));
    if (member->method == ZIP_STORED)
        return npy_list_named(data, name, listing);
    struct npy_header header;
    TRY(read_deflated_header(data, member->size, &header));
    struct tensor *tensor = &header.tensor;
    uint64_t skip = TAKE(tensor->storage_offset, 0), size = TAKE(tensor->storage_length, 0);
    struct tile stream = {data.start, .length = data.end - data.start};
    if (size && !(tensor->map = storage_map_deflated(stream, skip, size)))
        return -ENOMEM;
    return listing_add_tensor(listing, name, tensor);
}

static int list_member(void *listing, const struct zip *zip, const struct zip_member *member)
{
    int result = is_readable_array(member) ? list_array(zip, member, listing) : 0;
    return result == -ENODATA || result == -EBADMSG ? 0 : result;
}

int npz_list(const struct zip *zip, struct listing *listing)
{
    return zip_each(zip, list_member, listing);
}
