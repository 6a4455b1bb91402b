/* Copying a version, or some of its files, into another folder. Everything is extracted and checked
 * before anything gets its name. Live files are never changed: that is a rollback's work. */
#pragma once

#include "ledger/tree.h"
#include "store/problem.h"

struct restore {
    struct history *history;
    const char *to;     /* it is made if need be */
    char *const *paths; /* as typed, ending with NULL; none means all */
    bool force;         /* replace the files that are there */

    /* Results: */
    struct tree tree; /* only what was asked for. The caller frees it, even after a failure. */
    uint64_t files, bytes;
    const struct entry *lacking; /* one that was left out, having lost its optimizer state */
};

/* It fails if a file is `lacking`. With no `paths`, the others are restored all the same. */
int restore_version(struct restore *restore, uint32_t version, struct buf *why);
/* Its last step, for a caller who has set `history` and `tree`: writes that into the folder `top`.
 */
int restore_tree(const struct restore *restore, int top, const char **failed_path);
