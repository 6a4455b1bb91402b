#include "formats/numpy/npy.h"

#include "formats/pickle/opcodes.h"
#include "formats/pickle/tensor_names.h"

#include <stdio.h>

static int skip_pickle(struct span file, uint64_t *at)
{
    struct cursor cursor;
    cursor_open(&cursor, file);
    cursor_seek(&cursor, *at);
    struct pickle_reader reader = {.cursor = &cursor};
    TRY(pickle_skip(&reader));
    *at = cursor.at;
    return 0;
}

/* Programs also save several arrays to one file, one after the other. */
int npy_check_span(struct span file, struct check *check)
{
    for (size_t seen = 0; seen < LIMIT_TENSORS; seen++) {
        struct npy_header header;
        int result = npy_read_header(file, &header);
        if (result < 0)
            return result == -ENODATA ? check_incomplete(check, "it ends in an array's header")
                                      : result;
        uint64_t end = header.tensor.storage_offset + header.tensor.storage_length;
        if (end > file.end)
            return -ENODATA;
        if (header.pickled)
            TRY(skip_pickle(file, &end));
        else if (!header.sized)
            return -EBADMSG;
        if (end == file.end ||
            !span_has(file, end, NPY_SIGNATURE, MIN(strlen(NPY_SIGNATURE), file.end - end)))
            return 0;
        file.start = end;
    }
    return -E2BIG;
}

int npy_list_named(struct span file, const char *name, struct listing *listing)
{
    struct npy_header header;
    TRY(npy_read_header(file, &header));
    struct tensor *tensor = &header.tensor;
    if (header.pickled) {
        file.start = tensor->storage_offset;
        return pickle_list_object(&file, name, NULL, listing);
    }
    if (tensor->storage_offset + tensor->storage_length > file.end)
        tensor->storage_offset = tensor->storage_length = 0;
    return listing_add_tensor(listing, name, tensor);
}

int npy_check(const struct file_head *head, struct check *check)
{
    return npy_check_span(head->file, check);
}

/* The arrays of a row, such as equinox writes, go by their places. */
int npy_list(struct span file, struct listing *listing)
{
    for (size_t index = 0;; index++) {
        struct npy_header header;
        TRY(npy_read_header(file, &header));
        uint64_t end = header.tensor.storage_offset + header.tensor.storage_length;
        bool more = (header.pickled ? skip_pickle(file, &end) == 0 : header.sized) &&
                    span_has(file, end, NPY_SIGNATURE, strlen(NPY_SIGNATURE));
        char name[24] = "";
        if (index || more)
            snprintf(name, sizeof name, "%zu", index);
        TRY(npy_list_named(file, name, listing));
        if (!more)
            return 0;
        file.start = end;
    }
}
