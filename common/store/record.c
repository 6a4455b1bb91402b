#include "store/record.h"

#define CHECKSUM_DIGITS 16
#define BODY_START (CHECKSUM_DIGITS + 1)

static const char HEX[] = "0123456789abcdef";

static void write_checksum(char *digits, const char *body, size_t length)
{
    uint64_t sum = hash64(body, length);
    for (int i = CHECKSUM_DIGITS - 1; i >= 0; i--, sum >>= 4)
        digits[i] = HEX[sum & 15];
}

void record_begin(struct buf *out, const char *type)
{
    buf_printf(out, "%*s%s", BODY_START, "", type);
}

void record_put_text(struct buf *out, const char *key, const char *value)
{
    if (!value)
        return;
    buf_printf(out, " %s=", key);
    for (const uint8_t *byte = (const uint8_t *)value; *byte; byte++)
        if (*byte <= ' ' || *byte >= 0x7f || *byte == '%')
            buf_printf(out, "%%%02x", *byte);
        else
            buf_add(out, byte, 1);
}

void record_put_number(struct buf *out, const char *key, int64_t value)
{
    if (value)
        buf_printf(out, " %s=%lld", key, (long long)value);
}

void record_put_hash(struct buf *out, const char *key, struct hash value)
{
    buf_printf(out, " %s=%s", key, hash_text(value).text);
}

void record_end(struct buf *out)
{
    if (out->error)
        return;
    char *line = memrchr(out->data, '\n', out->length);
    line = line ? line + 1 : out->data;
    write_checksum(line, line + BODY_START, out->data + out->length - line - BODY_START);
    buf_puts(out, "\n");
}

static void unescape_value(char *text)
{
    char *out = text = strchr(text, '%');
    if (!out)
        return;
    while (*text) {
        const char *high = *text == '%' && text[1] ? strchr(HEX, text[1]) : NULL;
        const char *low = high && text[2] ? strchr(HEX, text[2]) : NULL;
        *out++ = low ? (char)((high - HEX) << 4 | (low - HEX)) : *text;
        text += low ? 3 : 1;
    }
    *out = '\0';
}

static void split_fields(char *body, struct record *record)
{
    record->count = 0;
    record->type = body;
    char *end = strchrnul(body, ' ');
    while (*end && record->count < RECORD_FIELDS_MAX) {
        *end = '\0';
        char *key = end + 1, *value = key;
        while (*value && *value != '=' && *value != ' ')
            value++;
        end = strchrnul(value, ' ');
        if (*value != '=')
            continue;
        *value++ = '\0';
        char next = *end;
        *end = '\0';
        unescape_value(value);
        *end = next;
        record->fields[record->count].key = key;
        record->fields[record->count++].value = value;
    }
    *end = '\0';
}

bool record_next(struct record_reader *reader, struct record *record)
{
    while (reader->offset < reader->length) {
        char *line = reader->text + reader->offset;
        char *end = memchr(line, '\n', reader->length - reader->offset);
        if (!end)
            return false;
        record->offset = reader->offset;
        reader->offset += end - line + 1;
        if (end - line > BODY_START) {
            char digits[CHECKSUM_DIGITS];
            write_checksum(digits, line + BODY_START, end - line - BODY_START);
            if (memcmp(digits, line, sizeof digits) == 0) {
                *end = '\0';
                split_fields(line + BODY_START, record);
                return true;
            }
        }
        reader->damaged += end > line;
    }
    return false;
}

const char *record_text(const struct record *record, const char *key)
{
    for (size_t i = 0; i < record->count; i++)
        if (*record->fields[i].key == *key && str_equal(record->fields[i].key, key))
            return record->fields[i].value;
    return NULL;
}

uint64_t record_digits(const char **text, unsigned base)
{
    bool negative = **text == '-';
    uint64_t value = 0;
    for (*text += negative; **text >= '0' && **text <= '9'; ++*text)
        value = value * base + (**text - '0');
    return negative ? -value : value;
}

int64_t record_number(const struct record *record, const char *key)
{
    const char *text = record_text(record, key);
    int64_t value = text ? (int64_t)record_digits(&text, 10) : 0;
    return MAX(-RECORD_NUMBER_MAX, MIN(value, RECORD_NUMBER_MAX));
}

bool record_hash(const struct record *record, const char *key, struct hash *hash)
{
    const char *text = record_text(record, key);
    return text && hash_parse(text, hash);
}

int record_word(const struct record *record, const char *key, const char *const words[],
                size_t count)
{
    const char *text = record_text(record, key);
    for (size_t i = 0; text && i < count; i++)
        if (str_equal(text, words[i]))
            return (int)i;
    return -1;
}
