#include "formats/gguf.h"

#define KEY_BYTES_MAX 0xffff

enum { VALUE_U32 = 4, VALUE_STRING = 8, VALUE_ARRAY = 9, VALUE_TYPES = 13 };

static const uint8_t value_sizes[VALUE_TYPES] = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};

/* By ggml's type number. A block of `elements` takes `bytes`. */
static const struct block {
    uint16_t elements, bytes;
    uint8_t dtype;
} blocks[] = {
    [0] = {1, 4, DTYPE_F32},   [1] = {1, 2, DTYPE_F16},  [2] = {32, 18, 0},
    [3] = {32, 20, 0},         [6] = {32, 22, 0},        [7] = {32, 24, 0},
    [8] = {32, 34, 0},         [10] = {256, 84, 0},      [11] = {256, 110, 0},
    [12] = {256, 144, 0},      [13] = {256, 176, 0},     [14] = {256, 210, 0},
    [15] = {256, 292, 0},      [16] = {256, 66, 0},      [17] = {256, 74, 0},
    [18] = {256, 98, 0},       [19] = {256, 50, 0},      [20] = {32, 18, 0},
    [21] = {256, 110, 0},      [22] = {256, 82, 0},      [23] = {256, 136, 0},
    [24] = {1, 1, DTYPE_I8},   [25] = {1, 2, DTYPE_I16}, [26] = {1, 4, DTYPE_I32},
    [27] = {1, 8, DTYPE_I64},  [28] = {1, 8, DTYPE_F64}, [29] = {256, 56, 0},
    [30] = {1, 2, DTYPE_BF16}, [34] = {256, 54, 0},      [35] = {256, 66, 0},
    [39] = {32, 17, 0},        [40] = {64, 36, 0},       [41] = {128, 18, 0},
};

static void skip_values(struct cursor *cursor, uint64_t type, uint64_t count)
{
    if (type >= VALUE_TYPES || type == VALUE_ARRAY)
        cursor_fail(cursor, -EBADMSG);
    else if (type != VALUE_STRING)
        cursor_skip_items(cursor, count, value_sizes[type]);
    else
        for (; count && !cursor->error && cursor->at < LIMIT_HEADER_BYTES; count--)
            cursor_skip(cursor, cursor_le(cursor, 8));
    if (cursor->at >= LIMIT_HEADER_BYTES)
        cursor_fail(cursor, -E2BIG);
}

/* Returns the alignment of the tensors' data. */
static uint64_t read_pairs(struct cursor *cursor, uint64_t count)
{
    uint64_t alignment = 32;
    for (; count && !cursor->error; count--) {
        char key[32];
        uint64_t length = cursor_le(cursor, 8);
        /* In a damaged file, a wild length must not pass for a sign that the file is cut. */
        if (!length || length > KEY_BYTES_MAX)
            cursor_fail(cursor, -EBADMSG);
        cursor_text(cursor, length, key, sizeof key);
        uint64_t type = cursor_le(cursor, 4), values = 1;
        if (type == VALUE_U32 && str_equal(key, "general.alignment")) {
            alignment = cursor_le(cursor, 4);
            continue;
        }
        if (type == VALUE_ARRAY) {
            type = cursor_le(cursor, 4);
            values = cursor_le(cursor, 8);
        }
        skip_values(cursor, type, values);
    }
    return alignment;
}

/* 1 if its type is not known, and so neither is its length. */
static int read_tensor(struct cursor *cursor, uint64_t data, struct tensor *tensor)
{
    uint64_t rank = cursor_le(cursor, 4);
    if (rank > TENSOR_RANK_MAX)
        return cursor_fail(cursor, -EBADMSG);
    tensor->rank = (unsigned)rank;
    while (rank--) /* ggml counts axes from the innermost */
        tensor->shape[rank] = cursor_le(cursor, 8);
    uint64_t type = cursor_le(cursor, 4), offset = cursor_le(cursor, 8);
    TRY(cursor->error);
    TRY(tensor_place(tensor, data + offset, false));
    if (offset >= LIMIT_FILE_BYTES || tensor->storage_length >= LIMIT_FILE_BYTES)
        return -EBADMSG;
    struct block block = type < COUNT_OF(blocks) ? blocks[type] : (struct block){0};
    tensor->dtype = block.dtype;
    tensor->storage_length = tensor->storage_length / MAX(block.elements, 1) * block.bytes;
    return !block.elements;
}

/* Reads the descriptions, with the data taken to start at `data`. Sets where the data ends. */
static int read_tensors(struct cursor *cursor, uint64_t count, uint64_t data, uint64_t *end,
                        struct listing *listing)
{
    bool inexact = false;
    while (count--) {
        char name[LIMIT_NAME_BYTES];
        struct tensor tensor = {0};
        cursor_text(cursor, cursor_le(cursor, 8), name, sizeof name);
        int result = read_tensor(cursor, data, &tensor);
        TRY(result);
        inexact |= result;
        *end = MAX(*end, tensor.storage_offset + tensor.storage_length);
        if (listing)
            TRY(listing_add_tensor(listing, name, &tensor));
    }
    return inexact;
}

int gguf_list(struct span file, struct listing *listing)
{
    struct cursor cursor;
    cursor_open(&cursor, file);
    cursor_skip(&cursor, 8);
    uint64_t count = cursor_le(&cursor, 8), pairs = cursor_le(&cursor, 8), length = 0;
    if (count > LIMIT_TENSORS || pairs > LIMIT_TENSORS)
        return -E2BIG;
    uint64_t alignment = read_pairs(&cursor, pairs), descriptions = cursor.at;
    TRY(cursor.error);
    if (!alignment)
        return -EBADMSG;
    int inexact = read_tensors(&cursor, count, 0, &length, NULL);
    TRY(inexact);
    uint64_t data = (cursor.at + alignment - 1) / alignment * alignment, end = 0;
    if (listing) {
        cursor_seek(&cursor, descriptions);
        TRY(read_tensors(&cursor, count, data, &end, listing));
    }
    if (length && data + length > file.end)
        return -ENODATA;
    return inexact ? -EBADMSG : 0;
}

int gguf_check(const struct file_head *head, struct check *check)
{
    (void)check;
    return gguf_list(head->file, NULL);
}
