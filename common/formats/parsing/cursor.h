/* The one way in which parsers read: a buffered, bounds-checked position in part of a source.
 *
 * Failure is sticky. After it reads give zeros, so parse freely and look at `error` before acting.
 * Throughout the parsers, an error says what is known about the file:
 *   -ENODATA  it ends before its structure does: the only proof that it is incomplete
 *   -EBADMSG  it is not what the parser understands
 *   -E2BIG    it is past one of limits.h
 *   others    it could not be read */
#pragma once

#include "sys/source.h"

/* Bytes [start, end) of a source. */
struct span {
    const struct source *source;
    uint64_t start, end;
};

struct cursor {
    const struct source *source;
    uint64_t at, end;
    int error;
    uint64_t window_start, window_length;
    uint8_t window[4096];
};

static inline struct span span_of(const struct source *source)
{
    return (struct span){source, 0, source->size};
}

/* An unbuffered read at `offset` of the source, for a few bytes that lie apart. */
int span_read(struct span span, uint64_t offset, void *bytes, size_t length);
bool span_has(struct span span, uint64_t offset, const void *bytes, size_t length);
/* As span_has(), where a read error must not pass for a no: 1 or 0. */
int span_ends_with(struct span span, const void *bytes, size_t length);
/* Looks for a short text, from the end. 1 if it is there, and then `span` starts after it. */
int span_find_last(struct span *span, const char *text);
/* A little-endian number of up to 8 bytes. */
uint64_t load_le(const uint8_t *bytes, size_t length);

void cursor_open(struct cursor *cursor, struct span span);
/* Keeps the first error, and returns it. */
int cursor_fail(struct cursor *cursor, int error);
void cursor_seek(struct cursor *cursor, uint64_t offset);
void cursor_skip(struct cursor *cursor, uint64_t length);
/* Skips `count` items. A size that no file can have is -EBADMSG. */
void cursor_skip_items(struct cursor *cursor, uint64_t count, uint64_t size);
void cursor_read(struct cursor *cursor, void *bytes, size_t length);
uint64_t cursor_le(struct cursor *cursor, size_t length);
uint64_t cursor_be(struct cursor *cursor, size_t length);
/* Passes `length` bytes, and keeps as many as fit in `text` before a NUL. */
void cursor_text(struct cursor *cursor, uint64_t length, char *text, size_t room);
/* The next byte, or -1 at the end or after an error. The end is no error. */
int cursor_peek(struct cursor *cursor);

static inline uint64_t cursor_left(const struct cursor *cursor)
{
    return cursor->error ? 0 : cursor->end - cursor->at;
}

static inline uint8_t cursor_byte(struct cursor *cursor)
{
    if (!cursor->error && cursor->at - cursor->window_start < cursor->window_length)
        return cursor->window[cursor->at++ - cursor->window_start];
    return (uint8_t)cursor_le(cursor, 1);
}
