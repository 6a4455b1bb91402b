#include "store/word_lists.h"

#include <fnmatch.h>
#include <stdio.h>

static char lower(char c)
{
    return c >= 'A' && c <= 'Z' ? (char)(c + 32) : c;
}

static bool is_letter(char c)
{
    return lower(c) >= 'a' && lower(c) <= 'z';
}

static bool same_letters(const char *word, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (word[i] != lower(text[i]))
            return false;
    return true;
}

bool word_among(const char *words, const char *name, size_t length)
{
    for (const char *end; *words; words = end + (*end == ' ')) {
        end = strchrnul(words, ' ');
        if ((size_t)(end - words) == length && same_letters(words, name, length))
            return true;
    }
    return false;
}

bool text_mentions(const char *text, const char *words)
{
    uint32_t letters = 0; /* most words are ruled out by their first two */
    for (const char *at = text; *at; at++)
        letters |= 1U << (*at & 31);
    for (const char *end; *words; words = end + (*end == ' ')) {
        end = strchrnul(words, ' ');
        bool possible = (letters >> (*words & 31)) & (letters >> (words[end - words > 1] & 31)) & 1;
        for (const char *at = text; possible && *at; at++)
            if (same_letters(words, at, end - words))
                return true;
    }
    return false;
}

bool text_has_word(const char *words, const char *start, const char *end)
{
    for (const char *after; start < end; start = after + 1) {
        for (after = start; after < end && is_letter(*after);)
            after++;
        if (after > start && word_among(words, start, after - start))
            return true;
    }
    return false;
}

struct word word_before(const char *name, const char *at, const char *separators)
{
    while (at > name && strchr(separators, at[-1]))
        at--;
    struct word word = {at, 0};
    for (; word.start > name && is_letter(word.start[-1]); word.length++)
        word.start--;
    return word;
}

bool list_next(const char **list, char *item, size_t size)
{
    if (!*list)
        return false;
    *list += strspn(*list, ":");
    size_t length = strcspn(*list, ":");
    snprintf(item, size, "%.*s", (int)length, *list);
    *list += length;
    return length > 0;
}

bool globs_match(const char *globs, const char *path)
{
    char glob[1024];
    while (list_next(&globs, glob, sizeof glob)) {
        const char *pattern = str_starts(glob, "./") ? glob + 2 : glob;
        for (const char *tail = path; tail; tail = strchr(tail, '/'), tail += tail != NULL)
            if (fnmatch(pattern, tail, strchr(pattern, '/') ? FNM_LEADING_DIR : FNM_PATHNAME) == 0)
                return true;
    }
    return false;
}
