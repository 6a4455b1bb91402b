/* What every parser is given, and how it answers. The parser of a format X has up to three
 * functions, which the table in format.c names:
 *
 *   const char *X_recognise(const struct file_head *head)
 *       Returns the format's name, or NULL. A format with a fixed signature needs none.
 *   int X_check(const struct file_head *head, struct check *check)
 *       Returns 0 if the structure is whole. It may refine check->format. It runs in the shim,
 *       so it reads no more than the structure, and uses little memory and stack.
 *   int X_list(struct span file, struct listing *listing)
 *       Adds the tensors and scalars. It runs after the check, whatever that has found.
 *
 * A parser reads only through cursor.h, and returns the errors that are explained there. */
#pragma once

#include "formats/check.h"
#include "formats/parsing/cursor.h"
#include "formats/parsing/limits.h"
#include "formats/parsing/listing.h"

struct file_head {
    struct span file;
    const char *name;   /* of the file, or NULL */
    uint8_t bytes[512]; /* its first, followed by zeros */
    size_t length;      /* of those that are the file's */
};

/* What a check returns for a file that is proven incomplete, where it can say why. */
static inline int check_incomplete(struct check *check, const char *reason)
{
    check->reason = reason;
    return -ENODATA;
}

/* What a check returns for a file that looks cut, without proof. */
static inline int check_doubtful(struct check *check)
{
    check->doubtful = true;
    return -EBADMSG;
}

/* What a check returns for a whole file that has its last part, and for one that lacks it. */
static inline int check_has_last_part(struct check *check)
{
    check->last_part = LAST_PART_PRESENT;
    return 0;
}

static inline int check_lacks_last_part(struct check *check)
{
    check->last_part = LAST_PART_MISSING;
    return -EBADMSG;
}

/* Whether an error is about the file's bytes, not about reading them. */
static inline bool error_is_finding(int error)
{
    return error == -ENODATA || error == -EBADMSG || error == -E2BIG;
}
