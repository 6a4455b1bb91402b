/* A growing run of bytes, always followed by a NUL. A zeroed one is empty.
 * Failure is sticky: append freely, then look at `error` once. */
#pragma once

#include "sys/base.h"

#include <stdarg.h>

struct buf {
    char *data;
    size_t length, capacity;
    int error;
};

/* Room for `more` bytes at the end, or NULL. buf_truncate() then says how many were used. */
char *buf_reserve(struct buf *buf, size_t more);
void buf_truncate(struct buf *buf, size_t length);
void buf_add(struct buf *buf, const void *bytes, size_t length);
void buf_puts(struct buf *buf, const char *text);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_vprintf(struct buf *buf, const char *format, va_list args) PRINTF_LIKE(2, 0);
/* Never NULL. */
const char *buf_text(const struct buf *buf);
void buf_free(struct buf *buf);
#define AUTO_BUF CLEANUP(buf_free)

/* A new string, or NULL. */
char *str_format(const char *format, ...) PRINTF_LIKE(1, 2);
