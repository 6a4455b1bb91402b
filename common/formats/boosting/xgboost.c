#include "formats/boosting/xgboost.h"

#include "formats/json/tokens.h"

#define UNCLOSED "its outer object is never closed"

/* The size of a value of this type, or -1 if that varies. */
static int fixed_size(int type)
{
    static const char types[] = "ZTFNiUCIldLD";
    static const uint8_t sizes[] = {0, 0, 0, 0, 1, 1, 1, 2, 4, 4, 8, 8};
    const char *found = type > 0 ? strchr(types, type) : NULL;
    return found ? sizes[found - types] : -1;
}

static uint64_t read_length(struct cursor *cursor)
{
    uint8_t type = cursor_byte(cursor);
    if (type && strchr("iUIlL", type))
        return cursor_be(cursor, fixed_size(type));
    cursor_fail(cursor, -EBADMSG);
    return 0;
}

static bool take_byte(struct cursor *cursor, int byte)
{
    return cursor_peek(cursor) == byte && cursor_byte(cursor);
}

static int skip_value(struct cursor *cursor, int type, unsigned depth, uint64_t *values);

/* One that gives its count has no closing bracket, and may give its items' type as well. */
static int skip_container(struct cursor *cursor, bool keyed, unsigned depth, uint64_t *values)
{
    int type = take_byte(cursor, '$') ? cursor_byte(cursor) : 0;
    bool counted = take_byte(cursor, '#');
    uint64_t count = counted ? read_length(cursor) : 0;
    if (counted && !keyed && fixed_size(type) >= 0) {
        cursor_skip_items(cursor, count, fixed_size(type));
        return cursor->error;
    }
    while (counted ? count-- : !take_byte(cursor, keyed ? '}' : ']')) {
        if (keyed)
            cursor_skip(cursor, read_length(cursor));
        TRY(skip_value(cursor, type ? type : cursor_byte(cursor), depth + 1, values));
    }
    return cursor->error;
}

static int skip_value(struct cursor *cursor, int type, unsigned depth, uint64_t *values)
{
    if (depth > LIMIT_UBJSON_DEPTH || ++*values > LIMIT_VALUES)
        return cursor_fail(cursor, -E2BIG);
    if (type == '{' || type == '[')
        return skip_container(cursor, type == '{', depth, values);
    if (type == 'S' || type == 'H')
        cursor_skip(cursor, read_length(cursor));
    else if (fixed_size(type) >= 0)
        cursor_skip(cursor, fixed_size(type));
    else
        cursor_fail(cursor, -EBADMSG);
    return cursor->error;
}

int xgboost_ubjson_check(const struct file_head *head, struct check *check)
{
    struct cursor cursor;
    uint64_t values = 0;
    cursor_open(&cursor, head->file);
    int result = skip_value(&cursor, cursor_byte(&cursor), 0, &values);
    return result == -ENODATA ? check_incomplete(check, UNCLOSED) : result;
}

/* The last key is the library's version. Finding it spares the host a walk through all the text. */
static int ends_with_version(struct span file)
{
    struct span tail = {file.source, file.end - strlen(XGBOOST_JSON_SIGNATURE), file.end};
    return span_has(tail, tail.end - 2, "]}", 2) ? span_find_last(&tail, "},\"version\":[") : 0;
}

int xgboost_json_check(const struct file_head *head, struct check *check)
{
    int result = ends_with_version(head->file);
    if (result)
        return MIN(result, 0);
    struct cursor cursor;
    char none[1];
    cursor_open(&cursor, head->file);
    result = json_skip(&cursor, json_next(&cursor, none, sizeof none));
    return result == -ENODATA ? check_incomplete(check, UNCLOSED) : result;
}
