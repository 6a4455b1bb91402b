#include "formats/boosting/lightgbm.h"

#include "formats/json/tokens.h"

/* Python adds a last line with the categories of each column. 1 if `rest` has it whole. */
static int check_categories(struct span rest, struct check *check)
{
    int found = span_find_last(&rest, "\npandas_categorical:");
    if (found <= 0)
        return found;
    struct cursor cursor;
    char none[1];
    cursor_open(&cursor, rest);
    int result = json_skip(&cursor, json_next(&cursor, none, sizeof none));
    if (result == -ENODATA)
        return check_incomplete(check, "it ends in its list of categories");
    return result < 0 ? result : 1;
}

static int check_after_trees(struct span rest, struct check *check)
{
    int parameters = span_find_last(&rest, "\nparameters:\n");
    TRY(parameters);
    int ended = parameters ? span_find_last(&rest, "end of parameters") : 0;
    TRY(ended);
    if (parameters && !ended)
        return check_incomplete(check, "it ends before its parameters do");
    int categories = check_categories(rest, check);
    TRY(categories);
    return ended || categories ? check_has_last_part(check) : check_lacks_last_part(check);
}

int lightgbm_check(const struct file_head *head, struct check *check)
{
    struct span rest = head->file;
    int found = span_find_last(&rest, "\nend of trees");
    TRY(found);
    if (found)
        return check_after_trees(rest, check);
    /* The first releases that wrote version 2 had no such line. */
    if (memcmp(head->bytes + strlen(LIGHTGBM_SIGNATURE), "v2", 2) == 0)
        return check_lacks_last_part(check);
    return check_incomplete(check, "it ends before its last tree does");
}
