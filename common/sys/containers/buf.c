#include "sys/containers/buf.h"

#include "sys/containers/vec.h"

#include <stdio.h>

char *buf_reserve(struct buf *buf, size_t more)
{
    if (!buf->error && more > SIZE_MAX / 2 - buf->length)
        buf->error = -ENOMEM;
    if (!buf->error)
        buf->error = vec_grow(&buf->data, &buf->capacity, MAX(buf->length + more + 1, 120), 1);
    if (buf->error)
        return NULL;
    buf->data[buf->length] = '\0';
    return buf->data + buf->length;
}

void buf_truncate(struct buf *buf, size_t length)
{
    if (length < buf->capacity) {
        buf->length = length;
        buf->data[length] = '\0';
    }
}

void buf_add(struct buf *buf, const void *bytes, size_t length)
{
    char *end = buf_reserve(buf, length);
    if (end && length) {
        memcpy(end, bytes, length);
        buf_truncate(buf, buf->length + length);
    }
}

void buf_puts(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_vprintf(struct buf *buf, const char *format, va_list args)
{
    char *end = buf_reserve(buf, 64);
    if (!end)
        return;
    size_t room = buf->capacity - buf->length;
    va_list again;
    va_copy(again, args);
    int length = vsnprintf(end, room, format, args);
    if (length < 0)
        buf->error = -ENOMEM;
    else if ((size_t)length >= room && (end = buf_reserve(buf, length)))
        vsnprintf(end, length + 1, format, again);
    va_end(again);
    buf_truncate(buf, buf->length + (buf->error ? 0 : length));
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buf_vprintf(buf, format, args);
    va_end(args);
}

const char *buf_text(const struct buf *buf)
{
    return buf->data ? buf->data : "";
}

void buf_free(struct buf *buf)
{
    cleanup_free(&buf->data);
    *buf = (struct buf){0};
}

char *str_format(const char *format, ...)
{
    AUTO_BUF struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    return text.error ? NULL : TAKE(text.data, NULL);
}
