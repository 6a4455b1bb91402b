#include "sys/text.h"

#include <stdio.h>
#include <strings.h>

size_t text_character(const char *text, uint32_t *code)
{
    static const uint32_t SMALLEST[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    *code = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf7)
        return 0;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < SMALLEST[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

void text_escape(struct buf *out, const char *text)
{
    while (*text) {
        uint32_t code;
        size_t length = text_character(text, &code);
        if (length && code != '\\' && !is_control(code)) {
            buf_add(out, text, length);
            text += length;
            continue;
        }
        uint8_t byte = *text++;
        if (byte == '\\' || byte == '\n' || byte == '\t')
            buf_puts(out, byte == '\\' ? "\\\\" : byte == '\n' ? "\\n" : "\\t");
        else
            buf_printf(out, "\\x%02x", byte);
    }
}

/* Adds no backslash, which text_escape() would double. */
void text_quote(struct buf *out, const char *text)
{
    bool quote = !*text || strpbrk(text, " \t\n'\"\\`$&|;<>()[]{}*?!#~");
    buf_puts(out, quote ? "'" : "");
    for (; *text; text++) {
        if (*text == '\'')
            buf_puts(out, "'\"'\"'");
        else
            buf_add(out, text, 1);
    }
    buf_puts(out, quote ? "'" : "");
}

/* Reads at least one digit. NULL if there is none, or on overflow. */
static const char *read_digits(const char *text, uint64_t *value)
{
    const char *start = text;
    for (*value = 0; *text >= '0' && *text <= '9'; text++)
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, *text - '0', value))
            return NULL;
    return text == start ? NULL : text;
}

bool text_parse_count(const char *text, uint64_t *count)
{
    const char *end = read_digits(text, count);
    return end && !*end;
}

static const char *skip_spaces(const char *text)
{
    for (;;) {
        uint32_t code;
        size_t length = text_character(text, &code);
        if (!length || !(code == ' ' || code == '\t' || code == '\r' || code == '\n' ||
                         code == 0xa0 || code == 0x202f))
            return text;
        text += length;
    }
}

/* A number with or without a fraction, and the spaces around it. Returns what follows, or NULL. */
static const char *read_amount(const char *text, double *value, bool *fraction)
{
    uint64_t whole;
    if (!(text = read_digits(skip_spaces(text), &whole)))
        return NULL;
    double place = 1;
    *value = (double)whole;
    if ((*fraction = *text == '.'))
        for (text++; *text >= '0' && *text <= '9'; text++)
            *value += (*text - '0') / (place *= 10);
    return skip_spaces(text);
}

bool text_parse_age(const char *text, int64_t *nanoseconds)
{
    static const struct {
        const char *word;
        int seconds;
    } UNITS[] = {{"seconds", 1},  {"secs", 1},   {"minutes", 60}, {"mins", 60},
                 {"hours", 3600}, {"hrs", 3600}, {"days", 86400}, {"weeks", 7 * 86400}};
    double value;
    bool fraction;
    if (!(text = read_amount(text, &value, &fraction)))
        return false;
    size_t length = 0;
    while ((text[length] | 0x20) >= 'a' && (text[length] | 0x20) <= 'z')
        length++;
    if (!length || *skip_spaces(text + length) || (length == 1 && *text == 'M')) /* months? */
        return false;
    for (size_t i = 0; i < COUNT_OF(UNITS); i++)
        if (strncasecmp(text, UNITS[i].word, length) == 0) {
            value *= UNITS[i].seconds * 1e9;
            *nanoseconds = value < 0x1p62 ? (int64_t)value : INT64_MAX / 2;
            return true;
        }
    return false;
}

bool text_parse_size(const char *text, uint64_t *bytes)
{
    static const char UNITS[] = "kmgtp";
    double value;
    bool fraction;
    if (!(text = read_amount(text, &value, &fraction)))
        return false;
    const char *unit = *text ? strchr(UNITS, *text | 0x20) : NULL;
    if (unit) {
        double base = (*++text | 0x20) == 'b' ? 1000 : 1024;
        for (const char *step = UNITS; step <= unit; step++)
            value *= base;
        text += (*text | 0x20) == 'i';
    }
    text += (*text | 0x20) == 'b';
    if (*skip_spaces(text) || value >= 0x1p63 || (fraction && !unit))
        return false;
    *bytes = (uint64_t)(value + 0.5);
    return true;
}

struct short_text text_size(uint64_t bytes)
{
    struct short_text out;
    if (bytes < KIB) {
        snprintf(out.text, sizeof out.text, "%u B", (unsigned)bytes);
        return out;
    }
    double value = (double)bytes / KIB;
    size_t unit = 0;
    for (; value >= 1023.95; unit++)
        value /= KIB;
    unsigned tenths = (unsigned)(value * 10 + 0.5);
    snprintf(out.text, sizeof out.text, "%u.%u %ciB", tenths / 10, tenths % 10, "KMGTPE"[unit]);
    return out;
}
