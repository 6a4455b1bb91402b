/* Which tensors an export has, and what each is made of. `why` is as in problem.h.
 *
 * Of several versions, the newest gives the names, their order and the types. The others must have
 * the same tensors in the same shapes, however those are sharded, wrapped or tied. */
#pragma once

#include "report/export/version_weights.h"

struct tensor_source {
    const struct version_weights *weights;
    const struct weights_file *file;
    const struct tensor *tensor;
};

struct planned_tensor {
    const char *name;
    size_t place;                      /* among the newest version's tensors */
    struct tensor dense;               /* as it is written; the caller lays it out */
    VEC(struct tensor_source) sources; /* the newest first. It is the mean of these. */

    /* What the writing found: */
    _Atomic uint64_t overflows;
    _Atomic uint32_t non_finite_in; /* a version that has brought NaNs or Infs into the mean */
};

typedef VEC(struct planned_tensor) export_plan;

/* `versions` has the newest first. With DTYPE_OPAQUE, floats keep their types. Other tensors always
 * do, and have the newest version as their only source. Free `plan` either way. */
int export_plan_make(const weights_list *versions, enum dtype dtype, export_plan *plan,
                     struct buf *why);
void export_plan_free(export_plan *plan);
