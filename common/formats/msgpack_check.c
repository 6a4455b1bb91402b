#include "formats/msgpack_check.h"

#include "formats/msgpack_values.h"

/* Without an array, the first key must be this long to tell the file from noise. */
#define KEY_OF_PROOF 3

/* How a flax array begins: three items, of which the first is a short array. */
#define FLAX_ARRAY_START 0x9390

/* Passes a value up to its items, and returns how many it has. */
static uint64_t skip_to_items(struct cursor *cursor, bool *has_array)
{
    struct msgpack_value value = msgpack_next(cursor);
    if (msgpack_is_flax_array(value) && value.length > 2 && !*has_array) {
        *has_array = (cursor_be(cursor, 2) & 0xfff0) == FLAX_ARRAY_START;
        value.length -= 2;
    }
    cursor_skip(cursor, value.length);
    return value.items;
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
static size_t first_key_length(const struct file_head *head)
{
    struct source padded = source_of_memory(head->bytes, sizeof head->bytes);
    struct cursor cursor;
    cursor_open(&cursor, span_of(&padded));
    struct msgpack_value map = msgpack_next(&cursor), key = msgpack_next(&cursor);
    if (map.kind != MSGPACK_MAP || !map.items || key.kind != MSGPACK_TEXT || key.length > UINT8_MAX)
        return 0;
    for (size_t i = 0; i < key.length; i++) {
        uint8_t letter = cursor_byte(&cursor);
        if (letter < ' ' || letter > '~')
            return 0;
    }
    return key.length;
}

const char *msgpack_recognise(const struct file_head *head)
{
    size_t key_length = first_key_length(head);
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
