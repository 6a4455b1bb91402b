/* Lists that are kept as one string: words between spaces, as in our own tables, and items between
 * colons, as in the settings. Nothing here allocates. */
#pragma once

#include "sys/base.h"

/* Whether `name` is one of the lower-case `words`, in either case. */
bool word_among(const char *words, const char *name, size_t length);
/* Whether one of the lower-case `words` occurs anywhere in `text`, in either case. */
bool text_mentions(const char *text, const char *words);
/* The same for a whole run of letters between `start` and `end`. */
bool text_has_word(const char *words, const char *start, const char *end);

struct word {
    const char *start;
    size_t length;
};

/* The letters of `name` that come before `at`, past any `separators`. There may be none. */
struct word word_before(const char *name, const char *at, const char *separators);

/* Steps through a colon-separated list, which may be NULL, skipping empty items. */
bool list_next(const char **list, char *item, size_t size);
/* Whether one of the colon-separated globs matches the end of `path`, from the start of a
 * component. */
bool globs_match(const char *globs, const char *path);
