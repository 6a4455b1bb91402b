/* The mount's tree, as a function of a history. It knows nothing of FUSE.
 *
 *     versions/v12/PATH   files/PATH/v12   log   report.html   rollback
 *     epochs/10  steps/500  tags/NAME                 symlinks into versions/
 *     latest  last-finite  last-good  best            likewise */
#pragma once

#include "fusefs/name_index.h"

enum item_kind {
    ITEM_ROOT,
    ITEM_VERSIONS,
    ITEM_EPOCHS,
    ITEM_STEPS,
    ITEM_TAGS,
    ITEM_FILES,  /* files/, or `path` below it */
    ITEM_FOLDER, /* `path` within `version` */
    ITEM_FILE,
    ITEM_DROPPED, /* a file that has lost its optimizer state: it is listed, and cannot be opened */
    ITEM_NOTE,    /* beside it, a text that says so; `path` is that text */
    ITEM_LINK,    /* `path` is its target */
    ITEM_LOG,
    ITEM_REPORT,
    ITEM_ROLLBACK,
};

/* Holds no pointer into the history, so it outlives one. */
struct item {
    enum item_kind kind;
    uint32_t version; /* of a file, the one that saved it: all that hold it share its pages */
    char *path;       /* NULL stands for "" */
    struct hash hash;
    struct stamp stamp; /* as saved; its mode is 0 for what was never saved */
};

/* Below the top folder, `index` must be up to date. */
struct mount_tree {
    struct history *history;
    struct name_index index;
};

/* Whether that name, or for NULL the folder's listing, goes by experiments and by health. */
bool mount_tree_needs_verdicts(const struct item *folder, const char *name);
/* The names at the top that are there whatever the history is. */
bool mount_tree_find_fixed(const struct item *folder, const char *name, struct item *item);
/* Any other name. -ENOENT if there is none, and -EBADMSG in a version whose list of files is
 * unsure. */
int mount_tree_find(const struct mount_tree *tree, const struct item *folder, const char *name,
                    struct item *item);
int mount_tree_list(const struct mount_tree *tree, const struct item *folder, strings *names);
void item_free(struct item *item);

/* Whether a name in it can come to mean something else. */
static inline bool item_changes(const struct item *folder)
{
    return folder->kind != ITEM_FOLDER;
}
