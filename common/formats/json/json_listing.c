#include "formats/json/json_listing.h"

#include "formats/json/tokens.h"

#include <math.h>
#include <stdio.h>

#define LOG_KEYS_MAX 256
#define NO_LOG SIZE_MAX
/* Of the scalars of the record at hand, whose step may come last. */
#define STEP_AWAITED INFINITY

struct walk {
    struct cursor cursor;
    struct listing *listing;
    char name[LIMIT_NAME_BYTES];
    char word[64];
};

/* `log` is the first scalar that the enclosing array added. */
static int add_number(struct walk *walk, size_t log)
{
    struct contents *contents = walk->listing->contents;
    double value;
    if (strlen(walk->word) == sizeof walk->word - 1 || !json_number(walk->word, &value))
        return 0;
    for (size_t i = log; i < contents->scalars.count; i++) {
        if (str_equal(contents->scalars.items[i].name, walk->name)) {
            contents->scalars.items[i].value = value;
            contents->scalars.items[i].logged_at = STEP_AWAITED;
            return 0;
        }
    }
    if (log != NO_LOG && contents->scalars.count - log >= LOG_KEYS_MAX)
        return 0;
    size_t before = contents->scalars.count;
    TRY(listing_add_scalar(walk->listing, walk->name, value));
    if (log != NO_LOG && contents->scalars.count > before)
        VEC_LAST(&contents->scalars)->logged_at = STEP_AWAITED;
    return 0;
}

static void date_record(struct contents *contents, size_t log)
{
    struct scalar *scalars = contents->scalars.items;
    double step = NAN;
    for (size_t i = log; i < contents->scalars.count; i++)
        if (scalars[i].logged_at == STEP_AWAITED && str_ends(scalars[i].name, ".step") &&
            isfinite(scalars[i].value))
            step = scalars[i].value;
    for (size_t i = log; i < contents->scalars.count; i++)
        scalars[i].logged_at = scalars[i].logged_at == STEP_AWAITED ? step : scalars[i].logged_at;
}

static int read_object(struct walk *walk, size_t log, unsigned depth);

static int read_array(struct walk *walk, size_t log, unsigned depth)
{
    log = MIN(log, walk->listing->contents->scalars.count);
    enum json_token token;
    while ((token = json_next(&walk->cursor, walk->word, 1)) != JSON_TOKEN_CLOSE) {
        if (token != JSON_TOKEN_OBJECT) {
            TRY(json_skip(&walk->cursor, token));
            continue;
        }
        TRY(read_object(walk, log, depth + 1));
        date_record(walk->listing->contents, log);
    }
    return 0;
}

static int read_object(struct walk *walk, size_t log, unsigned depth)
{
    if (depth > LIMIT_DEPTH)
        return -E2BIG;
    size_t length = strlen(walk->name);
    char key[128];
    while (json_next_key(&walk->cursor, key, sizeof key)) {
        snprintf(walk->name + length, sizeof walk->name - length, "%s%s", length ? "." : "", key);
        enum json_token token = json_next(&walk->cursor, walk->word, sizeof walk->word);
        if (token == JSON_TOKEN_WORD ||
            (token == JSON_TOKEN_STRING && strpbrk(walk->word, "0123456789")))
            TRY(add_number(walk, log));
        else if (token == JSON_TOKEN_OBJECT)
            TRY(read_object(walk, log, depth + 1));
        else if (token == JSON_TOKEN_ARRAY)
            TRY(read_array(walk, log, depth));
        else
            TRY(json_skip(&walk->cursor, token));
    }
    walk->name[length] = '\0';
    return walk->cursor.error;
}

int json_list(struct span file, struct listing *listing)
{
    if (file.end - file.start > LIMIT_HEADER_BYTES)
        return -E2BIG;
    struct walk walk = {.listing = listing};
    cursor_open(&walk.cursor, file);
    if (json_next(&walk.cursor, walk.word, 1) != JSON_TOKEN_OBJECT)
        return cursor_fail(&walk.cursor, -EBADMSG);
    return read_object(&walk, NO_LOG, 0);
}
