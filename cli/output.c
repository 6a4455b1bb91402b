/* Messages, JSON and the progress line. */
#include "cli/invocation.h"

#include "sys/clock.h"
#include "sys/text.h"

#include <math.h>
#include <stdio.h>

#define METER_DELAY (300 * MILLISECOND)
#define METER_EVERY (100 * MILLISECOND)

PRINTF_LIKE(4, 0)
static void print_line(FILE *stream, const char *prefix, const char *cause, const char *format,
                       va_list args)
{
    AUTO_BUF struct buf raw = {0}, line = {0};
    buf_vprintf(&raw, format, args);
    text_escape(&line, buf_text(&raw));
    if (stream == stderr)
        fflush(stdout);
    fprintf(stream, "%s%s%s%s\n", prefix, raw.error || line.error ? format : buf_text(&line),
            cause ? ": " : "", cause ? cause : "");
}

#define PRINT_LINE(stream, prefix, cause)                \
    do {                                                 \
        va_list args;                                    \
        va_start(args, format);                          \
        print_line(stream, prefix, cause, format, args); \
        va_end(args);                                    \
    } while (0)

int fail(const char *format, ...)
{
    PRINT_LINE(stderr, "ckptsafe: ", NULL);
    return EXIT_FAILED;
}

int fail_with(int error, const char *format, ...)
{
    PRINT_LINE(stderr, "ckptsafe: ", store_strerror(error));
    return EXIT_FAILED;
}

int fail_usage(const struct invocation *call, const char *format, ...)
{
    PRINT_LINE(stderr, "ckptsafe: ", NULL);
    hint("see `ckptsafe %s%s--help`", call->command ? call->command->name : "",
         call->command ? " " : "");
    return EXIT_USAGE;
}

int hint(const char *format, ...)
{
    PRINT_LINE(stderr, "hint: ", NULL);
    return EXIT_FAILED;
}

void say(const char *format, ...)
{
    PRINT_LINE(stdout, "", NULL);
}

static bool is_terminal(int fd)
{
    const char *kind = getenv("TERM");
    return isatty(fd) && !(kind && str_equal(kind, "dumb"));
}

bool use_colour(void)
{
    const char *refused = getenv("NO_COLOR");
    return is_terminal(STDOUT_FILENO) && !(refused && *refused);
}

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    AUTO_BUF struct buf valid = {0};
    while (*text) {
        uint32_t code;
        size_t length = text_character(text, &code);
        if (length)
            buf_add(&valid, text, length);
        else
            buf_printf(&valid, "\\x%02x", (uint8_t)*text);
        text += MAX(length, 1);
    }
    return valid.error ? NULL : json_string_nocheck(buf_text(&valid));
}

json_t *json_figure(double value)
{
    if (!isfinite(value))
        return json_null();
    return value == floor(value) && fabs(value) < 0x1p53 ? json_integer((json_int_t)value)
                                                         : json_real(value);
}

int json_print(json_t *value)
{
    if (!value)
        return fail_with(-ENOMEM, "cannot make the report");
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    json_decref(value);
    putchar('\n');
    return EXIT_FINE;
}

static int meter_step(void *context, uint64_t bytes)
{
    struct meter *meter = context;
    meter->done += bytes;
    if (clock_steady() < meter->shown + METER_EVERY)
        return 0;
    meter->shown = clock_steady();
    meter->visible = true;
    fprintf(stderr, "\r\033[K%s: %s", meter->label, text_size(meter->done).text);
    if (meter->total)
        fprintf(stderr, " (%d%%)",
                (int)MIN(99, 100.0 * (double)meter->done / (double)meter->total));
    return 0;
}

const struct pace *meter_start(struct meter *meter, const char *label, uint64_t total)
{
    *meter = (struct meter){
        {meter_step, meter}, label, .total = total, .shown = clock_steady() + METER_DELAY};
    return is_terminal(STDERR_FILENO) ? &meter->pace : NULL;
}

void meter_end(struct meter *meter)
{
    if (TAKE(meter->visible, false))
        fputs("\r\033[K", stderr);
}

json_t *json_texts(const strings *texts)
{
    json_t *list = json_array();
    VEC_EACH (text, texts)
        json_array_append_new(list, json_text(*text));
    return list;
}
