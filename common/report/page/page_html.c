#include "report/page/page_html.h"

#include "report/page/assets.h"
#include "sys/file.h"
#include "sys/hash/hash.h"

#define GENERATOR "<meta name=\"generator\" content=\"ckptsafe\">"
#define GENERATOR_WITHIN 512

/* In JSON a < can only be in a string, which may spell it otherwise. */
static int put_inert(const char *text, size_t length, void *context)
{
    struct buf *out = context;
    for (const char *mark; (mark = memchr(text, '<', length)); text = mark + 1) {
        buf_add(out, text, mark - text);
        buf_puts(out, "\\u003c");
        length -= mark + 1 - text;
    }
    buf_add(out, text, length);
    return out->error ? -1 : 0;
}

int page_html_put(const json_t *data, struct buf *out)
{
    AUTO_BUF struct buf json = {0};
    if (json_dump_callback(data, put_inert, &json, JSON_COMPACT | JSON_REAL_PRECISION(15)) < 0)
        return -ENOMEM;
    /* No name in the data can hold the data's own hash. */
    struct hash_text nonce = hash_text(hash_bytes(json.data, json.length));
    const struct {
        const char *mark, *text;
    } parts[] = {{"{{nonce}}", nonce.text},
                 {"/* {{style}} */", PAGE_STYLE},
                 {"/* {{script}} */", PAGE_SCRIPT},
                 {"\"{{data}}\"", json.data}};
    for (const char *at = PAGE_TEMPLATE; *at;) {
        size_t i = 0;
        while (i < COUNT_OF(parts) && !str_starts(at, parts[i].mark))
            i++;
        if (i == COUNT_OF(parts)) {
            buf_add(out, at++, 1);
        } else {
            buf_puts(out, parts[i].text);
            at += strlen(parts[i].mark);
        }
    }
    return out->error;
}

bool page_html_recognise(int fd)
{
    char start[GENERATOR_WITHIN] = "";
    return file_read_upto(fd, start, sizeof start - 1, 0) > 0 &&
           str_starts(start, "<!doctype html>") && strstr(start, GENERATOR);
}
