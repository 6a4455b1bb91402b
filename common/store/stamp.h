/* What stat() says of a file: enough to tell that it has not changed without reading it. */
#pragma once

#include "store/record.h"

#include <sys/stat.h>

struct stamp {
    uint64_t inode, size;
    int64_t mtime;
    uint32_t mode; /* with the type bits; 0 if there is no file */
    uint32_t uid, gid;
};

struct stamp stamp_of(const struct stat *status);
/* Follows no final symlink. A missing file gives an empty stamp and no error. */
int stamp_at(int dir, const char *name, struct stamp *stamp);
/* The same bytes as far as a stamp can tell, or both missing. */
bool stamp_unchanged(const struct stamp *a, const struct stamp *b);
/* False only if the open file is seen to have changed since. */
bool stamp_still_fits(const struct stamp *stamp, int fd);
/* Where times are whole seconds, quick saves of one size can share a stamp: they are made in place,
 * or an inode number comes round again. */
bool stamp_is_ambiguous(const struct stamp *stamp);
/* Unchanged, and sure enough to stand for a hash. */
bool stamp_proves_unchanged(const struct stamp *a, const struct stamp *b);

void stamp_put(struct buf *out, const char *key, const struct stamp *stamp);
struct stamp stamp_get(const struct record *record, const char *key);
