/* Whether a file that was written is whole, by its format and by the file that it would replace.
 * A file is turned away only on proof: one of no known format passes. */
#pragma once

#include "formats/format.h"

/* `name` may be NULL. A file that cannot be read has no verdict. */
struct check completeness_check(int fd, const char *name);
/* Why the file open as `fd` must not get the name `target`, or NULL. */
const char *completeness_objection(int fd, const char *target);
/* Whether a file that is still being written could get that name as it is. */
bool completeness_allows_now(int fd, const char *target);
/* Whether the file is proven to be cut short, or looks so. */
bool check_shows_cut(struct check check);
/* Whether there is a file at `path` for such an objection to protect. */
bool completeness_is_good_file(const char *path);
/* For a file that gets or keeps its name in spite of one. */
void completeness_warn(const char *path, const char *reason);

/* The same rules for checks that have been made. A file that is not in question has no objection
 * to fear from completeness_compare(). */
bool completeness_is_in_question(struct check check);
const char *completeness_compare(struct check fresh, struct check old);

/* A compressed file that would replace a good one is decoded by the `ckptsafe` command, which the
 * listener runs. It returns this exit status, or any other number if that has failed. */
enum compressed_answer { COMPRESSED_PASSES = 0, COMPRESSED_UNCHECKED = 1, COMPRESSED_CUT = 3 };
typedef int compressed_listener(const char *path, const char *target);
void completeness_listen(compressed_listener *listener);
