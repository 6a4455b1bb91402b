/* The files as they will be once the spool has drained, which is how protected processes on its
 * host see them. Each folder in the view is a real one, though perhaps under its earlier name.
 *
 * All of it needs the spool locked, and the paths that it gives hold for as long. */
#pragma once

#include "spool/spool.h"

enum sight_kind {
    SIGHT_REAL,    /* whatever is under that name */
    SIGHT_MOVED,   /* whatever is under an earlier name */
    SIGHT_SPOOLED, /* a file in the spool */
    SIGHT_GONE,
};

struct sight {
    enum sight_kind kind;
    char *path;    /* in the view: absolute, with no symlinks */
    char *real;    /* what a call is to use in its stead */
    bool touched;  /* an entry changes it, or a folder above it */
    bool diverted; /* the kernel would not have come this way */
    /* The entry whose file it is, or the last rename that has moved it. */
    uint64_t id;
    unsigned flags;
};

/* Follows `path` from `dir` as the kernel would, and with `follow` the last name's symlink too. */
int view_find(const struct spool *spool, int dir, const char *path, bool follow,
              struct sight *sight);
/* For a path in the view. */
int view_locate(const struct spool *spool, const char *path, struct sight *sight);
/* The same without the files that are being written. */
int view_locate_queued(const struct spool *spool, const char *path, struct sight *sight);
void sight_free(struct sight *sight);
#define AUTO_SIGHT CLEANUP(sight_free)

/* Whether an entry changes this path in the view, or one above or below it. */
bool view_touches(const struct spool *spool, const char *path);

struct listed_name {
    const char *name;
    uint64_t inode;
    uint32_t mode;
};

/* What a listing of a real folder must leave out, and what it must then add. */
struct listing_changes {
    strings hidden; /* sorted */
    VEC(struct listed_name) added;
};

int view_list(const struct spool *spool, const char *folder, struct listing_changes *changes);
bool listing_changes_hide(const struct listing_changes *changes, const char *name);
void listing_changes_free(struct listing_changes *changes);
