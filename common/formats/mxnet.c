#include "formats/mxnet.h"

#include <stdio.h>

/* The oldest arrays have no magic: they start with their rank, and their axes take 4 bytes. */
#define ARRAY_V1 0xf993fac8
#define ARRAY_V2 0xf993fac9 /* adds the kind of storage */
#define ARRAY_V3 0xf993faca /* as in numpy, rank 0 is a scalar, and no longer "no array" */
#define RANK_UNKNOWN 0xffffffff
/* Also the number of the last sparse kind: each has that many indices. */
#define SPARSE_PARTS_MAX 2

static enum dtype read_dtype(struct cursor *cursor)
{
    static const uint8_t dtypes[] = {DTYPE_F32, DTYPE_F64, DTYPE_F16,  DTYPE_U8,  DTYPE_I32,
                                     DTYPE_I8,  DTYPE_I64, DTYPE_BOOL, DTYPE_I16, DTYPE_U16,
                                     DTYPE_U32, DTYPE_U64, DTYPE_BF16};
    uint64_t flag = cursor_le(cursor, 4);
    if (flag < COUNT_OF(dtypes))
        return dtypes[flag];
    cursor_fail(cursor, -EBADMSG);
    return DTYPE_OPAQUE;
}

static void read_axes(struct cursor *cursor, uint64_t rank, size_t width, struct tensor *tensor)
{
    if (rank > TENSOR_RANK_MAX)
        cursor_fail(cursor, -EBADMSG);
    tensor->rank = cursor->error ? 0 : (unsigned)rank;
    for (unsigned i = 0; i < tensor->rank; i++)
        tensor->shape[i] = cursor_le(cursor, width);
}

static void skip_elements(struct cursor *cursor, struct tensor *tensor)
{
    cursor_fail(cursor, tensor_place(tensor, cursor->at, false));
    cursor_skip(cursor, tensor->storage_length);
}

/* A sparse array is described by its stored values. */
static int read_array(struct cursor *cursor, struct tensor *tensor)
{
    uint64_t magic = cursor_le(cursor, 4);
    uint64_t parts = magic == ARRAY_V2 || magic == ARRAY_V3 ? cursor_le(cursor, 4) : 0;
    if (parts > SPARSE_PARTS_MAX)
        return -EBADMSG;
    struct tensor dense = {0}, indices[SPARSE_PARTS_MAX] = {0};
    if (parts)
        read_axes(cursor, cursor_le(cursor, 4), 8, tensor);
    bool has_magic = magic >= ARRAY_V1 && magic <= ARRAY_V3;
    uint64_t rank = has_magic ? cursor_le(cursor, 4) : magic;
    if (rank == (magic == ARRAY_V3 ? RANK_UNKNOWN : 0))
        return cursor->error;
    read_axes(cursor, rank, has_magic ? 8 : 4, parts ? &dense : tensor);
    cursor_skip(cursor, 8); /* the device */
    tensor->dtype = read_dtype(cursor);
    for (uint64_t i = 0; i < parts; i++) {
        indices[i].dtype = read_dtype(cursor);
        read_axes(cursor, cursor_le(cursor, 4), 8, &indices[i]);
    }
    skip_elements(cursor, tensor);
    for (uint64_t i = 0; i < parts; i++)
        skip_elements(cursor, &indices[i]);
    return cursor->error;
}

int mxnet_list(struct span file, struct listing *listing)
{
    struct cursor cursor;
    char name[LIMIT_NAME_BYTES];
    cursor_open(&cursor, file);
    cursor_skip(&cursor, 16);
    uint64_t count = cursor_le(&cursor, 8);
    if (count > LIMIT_TENSORS)
        return -E2BIG;
    for (size_t i = 0; i < count; i++) {
        struct tensor tensor = {0};
        TRY(read_array(&cursor, &tensor));
        if (listing) {
            snprintf(name, sizeof name, "%zu", i);
            TRY(listing_add_tensor(listing, name, &tensor));
        }
    }
    uint64_t names = cursor_le(&cursor, 8);
    if (names && names != count)
        return -EBADMSG;
    for (size_t i = 0; i < names; i++) {
        cursor_text(&cursor, cursor_le(&cursor, 8), name, sizeof name);
        TRY(cursor.error);
        if (listing)
            TRY(listing_rename(listing, i, name));
    }
    return cursor.error;
}

int mxnet_check(const struct file_head *head, struct check *check)
{
    (void)check;
    return mxnet_list(head->file, NULL);
}
