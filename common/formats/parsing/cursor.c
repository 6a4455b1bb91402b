#include "formats/parsing/cursor.h"

#include "formats/parsing/limits.h"

int span_read(struct span span, uint64_t offset, void *bytes, size_t length)
{
    if (offset < span.start || offset > span.end || length > span.end - offset)
        return -ENODATA;
    int error = source_read(span.source, bytes, length, offset);
    /* What the source has to say about itself must not pass for a finding about the format. */
    return error == -ENODATA || error == -EBADMSG || error == -E2BIG ? -EIO : error;
}

bool span_has(struct span span, uint64_t offset, const void *bytes, size_t length)
{
    uint8_t found[32];
    return length <= sizeof found && span_read(span, offset, found, length) == 0 &&
           memcmp(found, bytes, length) == 0;
}

int span_ends_with(struct span span, const void *bytes, size_t length)
{
    uint8_t found[32];
    if (length > sizeof found || length > span.end - span.start)
        return 0;
    TRY(span_read(span, span.end - length, found, length));
    return memcmp(found, bytes, length) == 0;
}

int span_find_last(struct span *span, const char *text)
{
    size_t length = strlen(text);
    for (uint64_t end = span->end; end - span->start >= length;) {
        char block[4096];
        size_t size = MIN(sizeof block, end - span->start);
        TRY(span_read(*span, end - size, block, size));
        const char *last = NULL;
        for (const char *at = block; (at = memmem(at, block + size - at, text, length));)
            last = at++;
        if (last) {
            span->start = end - size + (last - block) + length;
            return 1;
        }
        end -= size - (length - 1);
    }
    return 0;
}

uint64_t load_le(const uint8_t *bytes, size_t length)
{
    uint64_t value = 0;
    while (length--)
        value = value << 8 | bytes[length];
    return value;
}

void cursor_open(struct cursor *cursor, struct span span)
{
    cursor->source = span.source;
    cursor->at = MIN(span.start, span.end);
    cursor->end = span.end;
    cursor->error = 0;
    cursor->window_start = cursor->window_length = 0;
}

int cursor_fail(struct cursor *cursor, int error)
{
    if (!cursor->error)
        cursor->error = error;
    return cursor->error;
}

void cursor_seek(struct cursor *cursor, uint64_t offset)
{
    if (offset > cursor->end)
        cursor_fail(cursor, offset > LIMIT_FILE_BYTES ? -EBADMSG : -ENODATA);
    if (!cursor->error)
        cursor->at = offset;
}

void cursor_skip(struct cursor *cursor, uint64_t length)
{
    cursor_seek(cursor, length > LIMIT_FILE_BYTES ? UINT64_MAX : cursor->at + length);
}

void cursor_skip_items(struct cursor *cursor, uint64_t count, uint64_t size)
{
    uint64_t length;
    cursor_skip(cursor, __builtin_mul_overflow(count, size, &length) ? UINT64_MAX : length);
}

/* How many bytes the window has at the position, after filling it if need be. */
static size_t fill_window(struct cursor *cursor)
{
    if (!cursor_left(cursor))
        return 0;
    if (cursor->at - cursor->window_start >= cursor->window_length) {
        struct span rest = {cursor->source, cursor->at, cursor->end};
        cursor->window_start = cursor->at;
        cursor->window_length = MIN(sizeof cursor->window, cursor->end - cursor->at);
        if (cursor_fail(cursor, span_read(rest, cursor->at, cursor->window, cursor->window_length)))
            return 0;
    }
    return cursor->window_start + cursor->window_length - cursor->at;
}

void cursor_read(struct cursor *cursor, void *bytes, size_t length)
{
    if (length > cursor_left(cursor))
        cursor_fail(cursor, -ENODATA);
    for (size_t done = 0; done < length;) {
        size_t ready = fill_window(cursor), part = MIN(ready, length - done);
        if (!part) {
            memset(bytes, 0, length);
            return;
        }
        memcpy((char *)bytes + done, cursor->window + (cursor->at - cursor->window_start), part);
        cursor->at += part;
        done += part;
    }
}

uint64_t cursor_le(struct cursor *cursor, size_t length)
{
    uint8_t bytes[8] = {0};
    cursor_read(cursor, bytes, length);
    return load_le(bytes, length);
}

uint64_t cursor_be(struct cursor *cursor, size_t length)
{
    return length ? __builtin_bswap64(cursor_le(cursor, length)) >> (64 - 8 * length) : 0;
}

void cursor_text(struct cursor *cursor, uint64_t length, char *text, size_t room)
{
    size_t kept = MIN(length, room - 1);
    if (length > cursor_left(cursor))
        cursor_skip(cursor, length);
    cursor_read(cursor, text, kept);
    text[kept] = '\0';
    cursor_skip(cursor, length - kept);
}

int cursor_peek(struct cursor *cursor)
{
    return fill_window(cursor) ? cursor->window[cursor->at - cursor->window_start] : -1;
}
