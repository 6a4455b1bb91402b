/* Finds the mount's names in a history without going through all of it, so that a lookup of each
 * name in a listing is not quadratic. A zeroed one is empty. It points into one history. */
#pragma once

#include "ledger/history.h"

enum mark { MARK_EPOCH, MARK_STEP, MARK_KINDS };

struct name_index {
    size_t segments; /* of the ledger, when it was made */
    struct arena arena;
    struct map marks[MARK_KINDS], tags;
    VEC(const struct track *) tracks; /* by path */
};

/* It costs nothing unless the ledger has grown. */
int name_index_update(struct name_index *index, const struct history *history);
void name_index_free(struct name_index *index);

/* The version's epoch or step if a REF may mean it by that, or else NAN. `version` may be NULL. */
double mark_of(const struct version *version, enum mark mark);
/* What epoch=NAME or step=NAME means, or NULL. */
const struct version *name_index_marked(const struct name_index *index,
                                        const struct history *history, enum mark mark,
                                        const char *name);
/* NULL also if it is pruned. */
const struct version *name_index_tagged(const struct name_index *index, const char *name);

struct track_range {
    const struct track *const *items;
    size_t count;
};

/* The tracks at any depth below the folder, which is NULL for the top. */
struct track_range name_index_below(const struct name_index *index, const char *folder);
