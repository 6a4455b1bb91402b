/* Paths as text, and the walks that turn them into descriptors. Strings returned without const are
 * new, or NULL for want of memory. */
#pragma once

#include "sys/base.h"

static inline const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* "." if there is no slash. */
char *path_folder(const char *path);
char *path_join(const char *folder, const char *name);
/* Without the slashes at its end, unless it is the root. */
char *path_trimmed(const char *path);
/* What follows `folder` and a slash in `path`, or NULL if it does not lie below it. */
const char *path_below(const char *folder, const char *path);
/* Whether `path` is `folder` or lies below it. */
static inline bool path_within(const char *folder, const char *path)
{
    return str_equal(folder, path) || path_below(folder, path);
}

static inline bool paths_overlap(const char *a, const char *b)
{
    return path_within(a, b) || path_below(b, a);
}

/* Relative, not empty, and without "", "." or ".." components. */
bool path_is_plain(const char *path);

int path_read_link(int dir, const char *name, char **target);
/* Where the open file is now. -ENOENT if it has no name left. */
int path_of_fd(int fd, char **path);
/* The absolute path with every folder's symlinks resolved, and with `follow` the last name's too.
 * The folder must exist; the file need not. */
int path_resolve(int dir, const char *path, bool follow, char **resolved);

/* Opens the folder that holds the plain path `path` below `root`, following no symlink, so that no
 * path leads out of `root`. With `create`, missing folders are made. */
int path_open_folder(int root, const char *path, bool create);

/* Finds one of the product's files from the folder of another: beside it, or where `make install`
 * puts it. */
char *path_find_sibling(const char *own_path, const char *name);
/* Going by the text alone. */
bool path_same_folder(const char *a, const char *b);
