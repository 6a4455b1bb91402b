/* Text to and from people. Nothing here depends on the locale. */
#pragma once

#include "sys/containers/buf.h"

/* Appends `text` so that it stays one line of plain UTF-8: a backslash is doubled, and control
 * characters, direction overrides and bytes that are not UTF-8 become \n, \t or \xNN. */
void text_escape(struct buf *out, const char *text);
/* Appends `text` as one word for a shell, in quotes only if it needs them. */
void text_quote(struct buf *out, const char *text);
/* The length of the valid UTF-8 character at `text`, or 0. */
size_t text_character(const char *text, uint32_t *code);

/* Digits only, with no sign or space. */
bool text_parse_count(const char *text, uint64_t *count);
/* 500M, 1.5 GB, 2GiB. K, M, G and T, alone or with "iB", are powers of 1024; with "B", of 1000. */
bool text_parse_size(const char *text, uint64_t *bytes);

/* 90s, 30m, 12h, 7d, 2w, "3 days", 1.5h. A number alone is refused, having no unit. */
bool text_parse_age(const char *text, int64_t *nanoseconds);

struct short_text {
    char text[32];
};

/* "812 B", "1.5 MiB". */
struct short_text text_size(uint64_t bytes);
