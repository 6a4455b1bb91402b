#include "cli/output.h"

#include "objects/progress_meter.h"
#include "store/problem.h"
#include "store/settings.h"

#include <sys/ioctl.h>

void say(const char *format, ...)
{
    AUTO_BUF struct buf line = {0};
    va_list args;
    va_start(args, format);
    problem_append(&line, format, args);
    va_end(args);
    puts(line.error ? format : buf_text(&line));
}

int print_json(json_t *value, struct buf *why)
{
    if (!value)
        return problem_with(why, -ENOMEM, "cannot make the report");
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    json_decref(value);
    putchar('\n');
    return 0;
}

void print_problem(const struct buf *why)
{
    const char *text = why->error ? strerror(-why->error) : buf_text(why);
    int length = (int)strcspn(text, "\n");
    if (length)
        fprintf(stderr, "ckptsafe: %.*s\n", length, text);
    if (text[length])
        fprintf(stderr, "hint: %s\n", text + length + 1);
}

static void print_notice(enum notice_level level, const char *line)
{
    (void)level;
    print_progress("");
    fprintf(stderr, "ckptsafe: %s\n", line);
}

/* A line that wraps could not be replaced. */
void print_progress(const char *text)
{
    static _Atomic bool visible;
    struct winsize size = {0};
    if (!*text && !visible)
        return;
    visible = *text;
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    fprintf(stderr, "\r\033[K%.*s", size.ws_col - 1, text);
}

static bool is_terminal(int fd)
{
    const char *kind = getenv("TERM");
    return isatty(fd) && !(kind && str_equal(kind, "dumb"));
}

bool progress_has_terminal(void)
{
    return is_terminal(STDERR_FILENO);
}

void print_what_the_core_tells(void)
{
    notice_listen(print_notice, MAX(settings()->log, NOTICE_WARNING));
    if (progress_has_terminal())
        meter_listen(print_progress);
}

bool use_colour(void)
{
    const char *refused = getenv("NO_COLOR");
    return is_terminal(STDOUT_FILENO) && !(refused && *refused);
}
