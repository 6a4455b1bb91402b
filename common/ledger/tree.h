/* A tree is all that the directory held at one version. Its entries belong to the history. */
#pragma once

#include "ledger/history.h"

/* Files, symlinks and folders, sorted by path, so a folder comes before what is in it. A folder
 * that holds something may lack an entry of its own. */
struct tree {
    VEC(struct entry *) entries;
    uint32_t version;
};

/* The entry's path as it is shown. Where an experiment's folder was named, a tree has only what
 * lies in it, and paths start there; for any other entry this is NULL. */
const char *tree_path(const struct history *history, const struct entry *entry);

int tree_of(const struct history *history, uint32_t version, struct tree *tree);
/* Turns it into the tree of an earlier version, at the cost of the changes between them. */
int tree_rewind(const struct history *history, struct tree *tree, uint32_t version);
void tree_free(struct tree *tree);
#define AUTO_TREE CLEANUP(tree_free)

/* The contents of all versions that are not pruned, sorted and without repeats. */
int tree_kept_contents(const struct history *history, hashes *contents);
/* Likewise, those of the files that are live. */
int tree_live_contents(const struct history *history, hashes *contents);
/* Sorts, and drops repeats. */
void hashes_sort_unique(hashes *list);
bool hashes_have(const hashes *sorted, struct hash hash);
