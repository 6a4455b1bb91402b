#include "formats/msgpack_values.h"

enum { FIXMAP = 0x80, FIXARRAY = 0x90, FIXSTR = 0xa0, NIL = 0xc0, NEGATIVE = 0xe0 };

/* For the codes from NIL on. A number of `width` bytes follows: the value, or else its length. An
 * extension without one is `length` long. */
static const struct code {
    uint8_t kind, width, length;
} codes[NEGATIVE - NIL] = {
    /* clang-format off */
    {MSGPACK_CONSTANT, 0, 0}, {MSGPACK_INVALID, 0, 0},
    {MSGPACK_CONSTANT, 0, 0}, {MSGPACK_CONSTANT, 0, 0},
    {MSGPACK_BYTES, 1, 0}, {MSGPACK_BYTES, 2, 0}, {MSGPACK_BYTES, 4, 0},
    {MSGPACK_EXTENSION, 1, 0}, {MSGPACK_EXTENSION, 2, 0}, {MSGPACK_EXTENSION, 4, 0},
    {MSGPACK_REAL, 4, 0}, {MSGPACK_REAL, 8, 0},
    {MSGPACK_UNSIGNED, 1, 0}, {MSGPACK_UNSIGNED, 2, 0},
    {MSGPACK_UNSIGNED, 4, 0}, {MSGPACK_UNSIGNED, 8, 0},
    {MSGPACK_SIGNED, 1, 0}, {MSGPACK_SIGNED, 2, 0}, {MSGPACK_SIGNED, 4, 0}, {MSGPACK_SIGNED, 8, 0},
    {MSGPACK_EXTENSION, 0, 1}, {MSGPACK_EXTENSION, 0, 2}, {MSGPACK_EXTENSION, 0, 4},
    {MSGPACK_EXTENSION, 0, 8}, {MSGPACK_EXTENSION, 0, 16},
    {MSGPACK_TEXT, 1, 0}, {MSGPACK_TEXT, 2, 0}, {MSGPACK_TEXT, 4, 0},
    {MSGPACK_ARRAY, 2, 0}, {MSGPACK_ARRAY, 4, 0}, {MSGPACK_MAP, 2, 0}, {MSGPACK_MAP, 4, 0},
    /* clang-format on */
};

static double number_of(struct code code, uint64_t bits)
{
    union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)bits};
    union {
        uint64_t bits;
        double value;
    } wide = {bits};
    unsigned unused = 64 - 8 * code.width;
    if (code.kind == MSGPACK_REAL)
        return code.width == 4 ? narrow.value : wide.value;
    return code.kind == MSGPACK_SIGNED ? (double)((int64_t)(bits << unused) >> unused)
                                       : (double)bits;
}

static struct code code_of(uint8_t byte)
{
    return byte < FIXARRAY ? (struct code){MSGPACK_MAP, .length = byte - FIXMAP}
           : byte < FIXSTR ? (struct code){MSGPACK_ARRAY, .length = byte - FIXARRAY}
           : byte < NIL    ? (struct code){MSGPACK_TEXT, .length = byte - FIXSTR}
                           : codes[byte - NIL];
}

struct msgpack_value msgpack_next(struct cursor *cursor)
{
    uint8_t byte = cursor_byte(cursor);
    if (byte < FIXMAP || byte >= NEGATIVE)
        return (struct msgpack_value){byte < FIXMAP ? MSGPACK_UNSIGNED : MSGPACK_SIGNED,
                                      .number = (int8_t)byte};
    struct code code = code_of(byte);
    uint64_t field = code.width ? cursor_be(cursor, code.width) : code.length;
    struct msgpack_value value = {.kind = code.kind};
    if (code.kind == MSGPACK_INVALID)
        cursor_fail(cursor, -EBADMSG);
    else if (msgpack_is_number(value))
        value.number = number_of(code, field);
    else if (code.kind == MSGPACK_ARRAY || code.kind == MSGPACK_MAP)
        value.items = code.kind == MSGPACK_MAP ? 2 * field : field;
    else
        value.length = field;
    value.extension = code.kind == MSGPACK_EXTENSION ? cursor_byte(cursor) : 0;
    return value;
}
