#include "formats/simulation/gromacs.h"

#define FOOTER "\0\2\x9f\x2b" /* 171819 */
#define STRING_MAX 1024
/* The header has kept its layout up to the step since this version of the format. */
#define VERSION_FIRST 14
#define VERSION_MAX 255

int gromacs_check(const struct file_head *head, struct check *check)
{
    int found = span_ends_with(head->file, FOOTER, sizeof FOOTER - 1);
    return found ? MIN(found, 0) : check_incomplete(check, "its footer is missing");
}

static void skip_string(struct cursor *cursor)
{
    uint64_t length = cursor_be(cursor, 4);
    if (length > STRING_MAX)
        cursor_fail(cursor, -EBADMSG);
    cursor_skip_items(cursor, (length + 3) / 4, 4);
}

int gromacs_list(struct span file, struct listing *listing)
{
    struct cursor cursor;
    cursor_open(&cursor, file);
    cursor_skip(&cursor, 4);
    /* The release, three about its build, the program and the time. */
    for (int i = 0; i < 6; i++)
        skip_string(&cursor);
    uint64_t version = cursor_be(&cursor, 4);
    if (version < VERSION_FIRST || version > VERSION_MAX)
        cursor_fail(&cursor, -EBADMSG);
    cursor_skip(&cursor, 4); /* the precision */
    skip_string(&cursor);    /* the host */
    /* Five counts, the integrator, and the simulation's part. */
    cursor_skip_items(&cursor, 7, 4);
    int64_t step = (int64_t)cursor_be(&cursor, 8);
    TRY(cursor.error);
    return listing_add_scalar(listing, "step", (double)step);
}
