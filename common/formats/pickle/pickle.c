#include "formats/pickle/pickle.h"

#include "formats/pickle/joblib.h"
#include "formats/pickle/tensor_names.h"

#include <stdio.h>

/* Noise passes for this many opcodes too often to call it a cut pickle. */
#define OPCODES_OF_PROOF 6
#define OPCODES_OF_DOUBT 16 /* the same, with no signature before them */

bool pickle_is_marked(const uint8_t *bytes)
{
    return bytes[0] == 0x80 && bytes[1] >= 2 && bytes[1] <= 5;
}

const char *pickle_recognise(const struct file_head *head)
{
    return pickle_is_marked(head->bytes) ? "pickle" : NULL;
}

static bool starts_unmarked(int byte)
{
    return byte > 0 && strchr("(c}]", byte);
}

bool pickle_is_unmarked(const struct file_head *head)
{
    return starts_unmarked(head->bytes[0]);
}

static bool starts_joblib_array(const struct pickle_op *op)
{
    return op->length >= strlen(JOBLIB_WRAPPER) && str_ends(op->text, JOBLIB_WRAPPER);
}

/* Reads the pickle at `start` anew: few need their values followed, so the first try does not. */
static int check_joblib(struct pickle_reader *reader, struct span file, uint64_t start,
                        struct check *check)
{
    check->format = "joblib";
    *reader = (struct pickle_reader){.cursor = reader->cursor, .opcodes = reader->opcodes};
    cursor_seek(reader->cursor, start);
    int result = joblib_skip(reader);
    if (result == -ENODATA)
        return check_incomplete(check, "its pickle stops before its end");
    bool unread = result == -EBADMSG || result == -E2BIG;
    return unread && span_ends_with(file, ".", 1) == 0 ? check_doubtful(check) : result;
}

static int check_one(struct pickle_reader *reader, struct span file, struct check *check)
{
    uint64_t before = reader->opcodes, start = reader->cursor->at;
    struct pickle_op op;
    int more;
    reader->framed = false;
    while ((more = pickle_next(reader, &op)) > 0)
        if (starts_joblib_array(&op))
            return check_joblib(reader, file, start, check);
    if (more != -ENODATA)
        return more;
    uint64_t opcodes = reader->opcodes - before;
    if (!check->format || !reader->protocol)
        return opcodes >= OPCODES_OF_DOUBT ? check_doubtful(check) : -EBADMSG;
    if (opcodes < OPCODES_OF_PROOF && !reader->framed)
        return check_doubtful(check);
    return check_incomplete(check, "its pickle stops before its end");
}

int pickle_check(const struct file_head *head, struct check *check)
{
    struct span file = head->file;
    struct cursor cursor;
    cursor_open(&cursor, file);
    struct pickle_reader reader = {.cursor = &cursor};
    TRY(check_one(&reader, file, check));
    if (!check->format && cursor_left(&cursor) && !starts_unmarked(cursor_peek(&cursor)))
        return -EBADMSG;
    if (!check->format)
        check->format = "pickle";

    /* What follows is the program's own affair, unless it is another pickle. */
    while (cursor_peek(&cursor) == 0x80)
        TRY(check_one(&reader, file, check));
    return cursor.error;
}

/* The names in each pickle after the first start with its number. */
int pickle_list(struct span file, struct listing *listing)
{
    TRY(pickle_list_object(&file, "", NULL, listing));
    for (size_t index = 1; index < LIMIT_TENSORS && span_has(file, file.start, "\x80", 1);
         index++) {
        char prefix[24];
        snprintf(prefix, sizeof prefix, "%zu", index);
        TRY(pickle_list_object(&file, prefix, NULL, listing));
    }
    return 0;
}
