#include "formats/safetensors.h"

#include "formats/json/tokens.h"
#include "sys/text.h"

#define LENGTH_SIZE 8

const char *safetensors_recognise(const struct file_head *head)
{
    uint64_t length = load_le(head->bytes, LENGTH_SIZE);
    const uint8_t *json = head->bytes + LENGTH_SIZE;
    bool found = length >= 2 && length <= LIMIT_HEADER_BYTES && json[0] == '{' && json[1] &&
                 strchr("\"} \n", json[1]);
    return found ? "safetensors" : NULL;
}

bool safetensors_is_stub(const struct file_head *head)
{
    uint64_t length = load_le(head->bytes, LENGTH_SIZE);
    return head->length <= LENGTH_SIZE + 1 && length <= LIMIT_HEADER_BYTES && length % 8 == 0;
}

static const char DTYPE_CODES[][12] = {
    [DTYPE_BOOL] = "BOOL",       [DTYPE_U8] = "U8",
    [DTYPE_I8] = "I8",           [DTYPE_U16] = "U16",
    [DTYPE_I16] = "I16",         [DTYPE_U32] = "U32",
    [DTYPE_I32] = "I32",         [DTYPE_U64] = "U64",
    [DTYPE_I64] = "I64",         [DTYPE_F16] = "F16",
    [DTYPE_BF16] = "BF16",       [DTYPE_F32] = "F32",
    [DTYPE_F64] = "F64",         [DTYPE_C64] = "C64",
    [DTYPE_F8_E4M3] = "F8_E4M3", [DTYPE_F8_E4M3_FNUZ] = "F8_E4M3FNUZ",
    [DTYPE_F8_E5M2] = "F8_E5M2", [DTYPE_F8_E5M2_FNUZ] = "F8_E5M2FNUZ",
    [DTYPE_F8_E8M0] = "F8_E8M0", [DTYPE_F4_PAIR] = "F4",
};

const char *safetensors_dtype_code(enum dtype dtype)
{
    return dtype < COUNT_OF(DTYPE_CODES) && *DTYPE_CODES[dtype] ? DTYPE_CODES[dtype] : NULL;
}

static enum dtype dtype_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(DTYPE_CODES); i++)
        if (str_equal(name, DTYPE_CODES[i]))
            return (enum dtype)i;
    return DTYPE_OPAQUE;
}

/* The header counts values of 4 bits, where a tensor of ours counts their pairs, as torch does. */
static void count_pairs(struct tensor *tensor)
{
    if (tensor->rank && tensor->shape[tensor->rank - 1] % 2 == 0)
        tensor->shape[tensor->rank - 1] /= 2;
    else
        tensor->dtype = DTYPE_OPAQUE;
}

struct tensor safetensors_header_shape(const struct tensor *tensor)
{
    struct tensor shown = *tensor;
    if (shown.dtype == DTYPE_F4_PAIR && shown.rank)
        shown.shape[shown.rank - 1] *= 2;
    else if (shown.dtype == DTYPE_F4_PAIR)
        shown.shape[shown.rank++] = 2;
    return shown;
}

/* The rest of an array of at most `room` counts. Returns how many it has. */
static unsigned read_counts(struct cursor *cursor, uint64_t *counts, unsigned room)
{
    char word[24];
    unsigned found = 0;
    while (json_next(cursor, word, sizeof word) != JSON_TOKEN_CLOSE && !cursor->error)
        if (found == room || !text_parse_count(word, &counts[found++]))
            cursor_fail(cursor, -EBADMSG);
    return found;
}

static int read_tensor(struct cursor *cursor, uint64_t data, struct tensor *tensor)
{
    char key[16], value[16];
    uint64_t range[2] = {1, 0};
    while (json_next_key(cursor, key, sizeof key)) {
        enum json_token token = json_next(cursor, value, sizeof value);
        if (token == JSON_TOKEN_STRING && str_equal(key, "dtype"))
            tensor->dtype = dtype_named(value);
        else if (token == JSON_TOKEN_ARRAY && str_equal(key, "shape"))
            tensor->rank = read_counts(cursor, tensor->shape, TENSOR_RANK_MAX);
        else if (token == JSON_TOKEN_ARRAY && str_equal(key, "data_offsets"))
            read_counts(cursor, range, 2);
        else
            json_skip(cursor, token);
    }
    if (range[0] > range[1] || range[1] >= LIMIT_FILE_BYTES)
        cursor_fail(cursor, -EBADMSG);
    TRY(cursor->error);
    if (tensor->dtype == DTYPE_F4_PAIR)
        count_pairs(tensor);
    TRY(tensor_place(tensor, data + range[0], false));
    tensor->storage_length = range[1] - range[0];
    return 0;
}

/* Its values are strings, so a number there is spelled as one. */
static int list_metadata(struct cursor *cursor, struct listing *listing)
{
    char key[128], text[64];
    while (json_next_key(cursor, key, sizeof key)) {
        double value;
        TRY(json_skip(cursor, json_next(cursor, text, sizeof text)));
        if (json_number(text, &value))
            TRY(listing_add_scalar(listing, key, value));
    }
    return cursor->error;
}

static int read_header(struct cursor *cursor, uint64_t *end, struct listing *listing)
{
    char name[LIMIT_NAME_BYTES], none[1];
    cursor_skip(cursor, 1);
    while (json_next_key(cursor, name, sizeof name)) {
        enum json_token token = json_next(cursor, none, sizeof none);
        if (str_equal(name, "__metadata__")) {
            if (listing && token == JSON_TOKEN_OBJECT)
                TRY(list_metadata(cursor, listing));
            else
                TRY(json_skip(cursor, token));
            continue;
        }
        struct tensor tensor = {0};
        if (token != JSON_TOKEN_OBJECT)
            cursor_fail(cursor, -EBADMSG);
        TRY(read_tensor(cursor, cursor->end, &tensor));
        *end = MAX(*end, tensor.storage_offset + tensor.storage_length);
        if (listing)
            TRY(listing_add_tensor(listing, name, &tensor));
    }
    return cursor->error;
}

int safetensors_list(struct span file, struct listing *listing)
{
    uint8_t length[LENGTH_SIZE];
    TRY(span_read(file, file.start, length, sizeof length));
    uint64_t header = file.start + LENGTH_SIZE, end = header + load_le(length, sizeof length);
    bool header_is_cut = end > file.end;

    /* A cut header is read too: other formats also put a length before some JSON. */
    struct cursor cursor;
    cursor_open(&cursor, (struct span){file.source, header, MIN(end, file.end)});
    int result = read_header(&cursor, &end, listing);
    if (result == -ENODATA && !header_is_cut)
        return -EBADMSG;
    TRY(result);
    return end > file.end ? -ENODATA : end < file.end ? -EBADMSG : 0;
}

int safetensors_check(const struct file_head *head, struct check *check)
{
    check->presized = true;
    return safetensors_list(head->file, NULL);
}
