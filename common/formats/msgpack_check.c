#include "formats/msgpack_check.h"

#define FLAX_ARRAY 1  /* an extension type: (shape, type, bytes) */
#define FLAX_SCALAR 3 /* the same */
/* Without an array, the first key must be this long to tell the file from noise. */
#define KEY_OF_PROOF 3

enum { FIXMAP = 0x80, FIXARRAY = 0x90, FIXSTR = 0xa0, NIL = 0xc0, NEGATIVE = 0xe0 };
enum { STR8 = 0xd9, MAP16 = 0xde, MAP32 = 0xdf };
enum kind { INVALID, FIXED, BYTES, EXTENSION, FIXED_EXTENSION, ARRAY, MAP };

/* For the codes from NIL on. `width` is the size of the value, or else of its length. */
static const struct code {
    uint8_t kind, width;
} codes[NEGATIVE - NIL] = {
    /* clang-format off */
    {FIXED, 0}, {INVALID, 0}, {FIXED, 0}, {FIXED, 0},
    {BYTES, 1}, {BYTES, 2}, {BYTES, 4},
    {EXTENSION, 1}, {EXTENSION, 2}, {EXTENSION, 4},
    {FIXED, 4}, {FIXED, 8},
    {FIXED, 1}, {FIXED, 2}, {FIXED, 4}, {FIXED, 8},
    {FIXED, 1}, {FIXED, 2}, {FIXED, 4}, {FIXED, 8},
    {FIXED_EXTENSION, 1}, {FIXED_EXTENSION, 2}, {FIXED_EXTENSION, 4}, {FIXED_EXTENSION, 8},
    {FIXED_EXTENSION, 16},
    {BYTES, 1}, {BYTES, 2}, {BYTES, 4},
    {ARRAY, 2}, {ARRAY, 4}, {MAP, 2}, {MAP, 4},
    /* clang-format on */
};

static void skip_extension(struct cursor *cursor, uint64_t length, bool *has_array)
{
    uint8_t type = cursor_byte(cursor);
    if ((type == FLAX_ARRAY || type == FLAX_SCALAR) && length > 2 && !*has_array) {
        uint64_t start = cursor_be(cursor, 2);
        *has_array = (start & 0xfff0) == ((FIXARRAY + 3) << 8 | FIXARRAY);
        length -= 2;
    }
    cursor_skip(cursor, length);
}

/* Passes a value up to its items, and returns how many it has. */
static uint64_t skip_to_items(struct cursor *cursor, bool *has_array)
{
    uint8_t byte = cursor_byte(cursor);
    if (byte < FIXMAP || byte >= NEGATIVE)
        return 0;
    if (byte < FIXSTR)
        return (uint64_t)(byte & 15) * (byte < FIXARRAY ? 2 : 1);
    struct code code = byte < NIL ? (struct code){FIXED, byte - FIXSTR} : codes[byte - NIL];
    bool fixed = code.kind == FIXED || code.kind == FIXED_EXTENSION;
    uint64_t length = fixed ? code.width : cursor_be(cursor, code.width);
    if (code.kind == ARRAY || code.kind == MAP)
        return code.kind == MAP ? 2 * length : length;
    if (code.kind == INVALID)
        cursor_fail(cursor, -EBADMSG);
    if (code.kind == EXTENSION || code.kind == FIXED_EXTENSION)
        skip_extension(cursor, length, has_array);
    else
        cursor_skip(cursor, length);
    return 0;
}

/* -EBADMSG also if more follows the first value. */
static int skip_one_value(struct span file, bool *has_array)
{
    struct cursor cursor;
    cursor_open(&cursor, file);
    for (uint64_t left = 1, seen = 0; left && !cursor.error; left--, seen++) {
        if (seen == LIMIT_VALUES)
            return -E2BIG;
        left += skip_to_items(&cursor, has_array);
    }
    return cursor_left(&cursor) ? -EBADMSG : cursor.error;
}

/* 0 unless the file starts with a map whose first key is plain text. */
static size_t first_key_length(const uint8_t *bytes)
{
    if ((bytes[0] <= FIXMAP || bytes[0] >= FIXARRAY) && bytes[0] != MAP16 && bytes[0] != MAP32)
        return 0;
    const uint8_t *key = bytes + (bytes[0] < FIXARRAY ? 1 : 1 + codes[bytes[0] - NIL].width);
    size_t length = *key == STR8 ? *++key : *key >= FIXSTR && *key < NIL ? *key - FIXSTR : 0;
    for (size_t i = 1; i <= length; i++)
        if (key[i] < ' ' || key[i] > '~')
            return 0;
    return length;
}

const char *msgpack_recognise(const struct file_head *head)
{
    size_t key_length = first_key_length(head->bytes);
    if (!key_length)
        return NULL;
    struct source start = source_of_memory(head->bytes, head->length);
    bool has_array = false;
    int result = skip_one_value(span_of(&start), &has_array);
    if (has_array)
        return "flax-msgpack";
    return result != -EBADMSG && key_length >= KEY_OF_PROOF ? "msgpack" : NULL;
}

int msgpack_check(const struct file_head *head, struct check *check)
{
    bool has_array = false;
    int result = skip_one_value(head->file, &has_array);
    if (has_array)
        check->format = "flax-msgpack";
    if (result != -ENODATA)
        return result < 0 ? result : check_has_last_part(check);
    return has_array ? check_incomplete(check, "it ends before its last value does")
                     : check_lacks_last_part(check);
}
