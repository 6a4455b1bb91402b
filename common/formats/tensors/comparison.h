/* What differs between two checkpoints, tensor by tensor. */
#pragma once

#include "formats/contents.h"

/* In the order in which they are reported. */
enum change_kind {
    CHANGE_ADDED,
    CHANGE_REMOVED,
    CHANGE_RESHAPED,
    CHANGE_RETYPED,
    CHANGE_VALUES,
    CHANGE_UNREADABLE, /* same shape and type; the values are not there to compare */
    CHANGE_NONE,
};

struct tensor_change {
    enum change_kind kind;
    const struct tensor *before, *after; /* NULL on the side that lacks it */
    /* |after - before| / |before|, in the Euclidean norm. Infinite if all was zero, or if a
     * value became or ceased to be finite; NAN if the values are not known. */
    double relative;
};

struct scalar_change {
    const char *name;
    double before, after;
};

struct comparison {
    VEC(struct tensor_change) changes; /* by kind; changed values largest first */
    VEC(struct scalar_change) scalars; /* that both have, with different values */
    /* Set if names match only without a wrapper's prefix, such as "module.". Static. */
    const char *wrapper;
    bool wrapper_is_after;
};

struct comparison_side {
    const struct source *source;
    const struct contents *contents;
};

/* The result points into both contents. Free it either way. */
int comparison_make(struct comparison_side before, struct comparison_side after,
                    struct comparison *comparison);
void comparison_free(struct comparison *comparison);
