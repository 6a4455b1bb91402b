/* Whether a file that was written is whole, by its format and by the file that it would replace.
 * A file is turned away only on proof: one of no known format passes. */
#pragma once

#include "formats/format.h"

/* `name` may be NULL. A file that cannot be read has no verdict. */
struct check completeness_check(int fd, const char *name);
/* Why the file open as `fd` must not get the name `target`, or NULL. */
const char *completeness_objection(int fd, const char *target);
/* Whether the file is proven to be cut short, or looks so. */
bool check_shows_cut(struct check check);
/* Whether there is a file at `path` for such an objection to protect. */
bool completeness_is_good_file(const char *path);
/* For a file that gets or keeps its name in spite of one. */
void completeness_warn(const char *path, const char *reason);
