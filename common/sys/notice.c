#include "sys/notice.h"

#include "sys/hash/hash.h"
#include "sys/text.h"

static notice_listener *current_listener;
static enum notice_level most_wanted;

void notice_listen(notice_listener *listener, enum notice_level most)
{
    current_listener = listener;
    most_wanted = most;
}

PRINTF_LIKE(2, 0)
static void send_to_listener(enum notice_level level, const char *format, va_list args)
{
    if (!current_listener || level > most_wanted)
        return;
    int saved = errno;
    AUTO_BUF struct buf raw = {0}, line = {0};
    buf_vprintf(&raw, format, args);
    text_escape(&line, buf_text(&raw));
    /* Out of memory, the bare pattern still says what kind of thing went wrong. */
    current_listener(level, raw.error || line.error ? format : buf_text(&line));
    errno = saved;
}

void notice(enum notice_level level, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    send_to_listener(level, format, args);
    va_end(args);
}

/* Once the table is full, a new key takes the place of an old one. */
static bool is_new(uint64_t key)
{
    static uint64_t said[61];
    for (size_t step = 0; step < COUNT_OF(said); step++) {
        uint64_t held = 0, *slot = &said[(key % COUNT_OF(said) + step) % COUNT_OF(said)];
        if (__atomic_compare_exchange_n(slot, &held, key, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            return true;
        if (held == key)
            return false;
    }
    return __atomic_exchange_n(&said[key % COUNT_OF(said)], key, __ATOMIC_RELAXED) != key;
}

void notice_once(const char *subject, const char *format, ...)
{
    if (!is_new(hash64(subject, strlen(subject)) ^ hash64(format, strlen(format))))
        return;
    va_list args;
    va_start(args, format);
    send_to_listener(NOTICE_WARNING, format, args);
    va_end(args);
}
