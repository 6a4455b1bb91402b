#include "formats/boosting/catboost.h"

#define HEADER_SIZE 8

const char *catboost_recognise(const struct file_head *head)
{
    /* Text may start with the signature too, but has no zeros. */
    bool found = memcmp(head->bytes, CATBOOST_SIGNATURE, strlen(CATBOOST_SIGNATURE)) == 0 &&
                 (head->length < HEADER_SIZE || memchr(head->bytes, 0, head->length));
    return found ? "catboost" : NULL;
}

int catboost_check(const struct file_head *head, struct check *check)
{
    struct cursor cursor;
    cursor_open(&cursor, head->file);
    cursor_skip(&cursor, strlen(CATBOOST_SIGNATURE));
    uint64_t length = cursor_le(&cursor, 4);
    cursor_skip(&cursor, length == UINT32_MAX ? cursor_le(&cursor, 8) : length);
    if (cursor.error == -ENODATA)
        return check_incomplete(check, "it ends before its trees do");
    return cursor_left(&cursor) ? -EBADMSG : cursor.error;
}
