#include "store/problem.h"

#include "store/store.h"
#include "sys/text.h"

void problem_append(struct buf *why, const char *format, va_list args)
{
    AUTO_BUF struct buf raw = {0};
    buf_vprintf(&raw, format, args);
    /* Out of memory, the bare pattern still says what kind of thing went wrong. */
    text_escape(why, raw.error ? format : buf_text(&raw));
}

int problem_say(struct buf *why, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buf_free(why);
    problem_append(why, format, args);
    va_end(args);
    return PROBLEM_REFUSED;
}

int problem_with(struct buf *why, int error, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buf_free(why);
    problem_append(why, format, args);
    va_end(args);
    buf_printf(why, ": %s", store_strerror(error));
    return error;
}

int problem_hint(struct buf *why, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buf_puts(why, "\n");
    problem_append(why, format, args);
    va_end(args);
    return PROBLEM_REFUSED;
}
