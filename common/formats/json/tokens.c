#include "formats/json/tokens.h"

#include <locale.h>

struct text_buffer {
    char *at, *last;
};

static void put_byte(struct text_buffer *out, uint32_t byte)
{
    if (out->at < out->last)
        *out->at++ = (char)byte;
}

static void put_character(struct text_buffer *out, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    put_byte(out, leads[more] | code >> 6 * more);
    while (more--)
        put_byte(out, 0x80 | (code >> 6 * more & 0x3f));
}

static uint32_t read_hex(struct cursor *cursor)
{
    static const char digits[] = "0123456789abcdef";
    uint32_t code = 0;
    for (int i = 0; i < 4; i++) {
        const char *digit = strchr(digits, cursor_byte(cursor) | 0x20);
        if (!digit)
            cursor_fail(cursor, -EBADMSG);
        code = code << 4 | (digit ? (uint32_t)(digit - digits) : 0);
    }
    return code;
}

static uint32_t read_escape(struct cursor *cursor)
{
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    uint8_t c = cursor_byte(cursor);
    const char *letter = c ? strchr(letters, c) : NULL;
    if (c != 'u')
        return letter ? (uint8_t)meanings[letter - letters] : c;
    uint32_t code = read_hex(cursor);
    if (code >> 10 != 0xd800 >> 10 || cursor_peek(cursor) != '\\')
        return code;
    cursor_skip(cursor, 2);
    return 0x10000 + ((code & 0x3ff) << 10 | (read_hex(cursor) & 0x3ff));
}

static bool is_in_word(int c)
{
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '-' ||
           c == '+' || c == '.';
}

enum json_token json_next(struct cursor *cursor, char *text, size_t room)
{
    struct text_buffer out = {text, text + room - 1};
    enum json_token token = JSON_TOKEN_FAILED;
    uint8_t c;
    do
        c = cursor_byte(cursor);
    while (c && strchr(" \t\r\n,:", c));

    if (c == '{' || c == '[') {
        token = c == '{' ? JSON_TOKEN_OBJECT : JSON_TOKEN_ARRAY;
    } else if (c == '}' || c == ']') {
        token = JSON_TOKEN_CLOSE;
    } else if (c == '"') {
        token = JSON_TOKEN_STRING;
        while ((c = cursor_byte(cursor)) != '"' && !cursor->error) {
            if (c == '\\')
                put_character(&out, read_escape(cursor));
            else
                put_byte(&out, c);
        }
    } else if (is_in_word(c)) {
        token = JSON_TOKEN_WORD;
        for (put_byte(&out, c); is_in_word(cursor_peek(cursor));)
            put_byte(&out, cursor_byte(cursor));
    } else {
        cursor_fail(cursor, -EBADMSG);
    }
    *out.at = '\0';
    return cursor->error ? JSON_TOKEN_FAILED : token;
}

int json_skip(struct cursor *cursor, enum json_token token)
{
    char none[1];
    for (int depth = 0; token != JSON_TOKEN_FAILED; token = json_next(cursor, none, sizeof none)) {
        depth += token == JSON_TOKEN_OBJECT || token == JSON_TOKEN_ARRAY;
        depth -= token == JSON_TOKEN_CLOSE;
        if (depth <= 0)
            return depth ? cursor_fail(cursor, -EBADMSG) : 0;
    }
    return cursor->error;
}

bool json_next_key(struct cursor *cursor, char *key, size_t room)
{
    enum json_token token = json_next(cursor, key, room);
    if (token != JSON_TOKEN_STRING && token != JSON_TOKEN_CLOSE)
        cursor_fail(cursor, -EBADMSG);
    return token == JSON_TOKEN_STRING;
}

bool json_number(const char *text, double *value)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return false;
    char *end;
    *value = strtod_l(text, &end, plain);
    freelocale(plain);
    return end != text && !*end && !strpbrk(text, "xX ");
}
