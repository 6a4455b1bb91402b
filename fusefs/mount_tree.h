/* The mount's tree, as a function of a history. It knows nothing of FUSE.
 *
 *     versions/v12/PATH   files/PATH/v12   log   rollback
 *     epochs/10  steps/500  tags/NAME  latest  last-finite      symlinks into versions/ */
#pragma once

#include "ledger/history.h"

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

/* -ENOENT if there is no such name, and -EBADMSG in a version whose list of files is unsure. */
int mount_tree_find(const struct history *history, const struct item *folder, const char *name,
                    struct item *item);
int mount_tree_list(const struct history *history, const struct item *folder, strings *names);
void item_free(struct item *item);

/* Whether a name in it can come to mean something else. */
static inline bool item_changes(const struct item *folder)
{
    return folder->kind != ITEM_FOLDER;
}
