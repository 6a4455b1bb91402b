/* Writes the weights of a version, or the mean of several, as one safetensors file, in bounded
 * memory. The file gets its name only once it is whole and durable. `why` is as in problem.h. */
#pragma once

#include "report/export/version_weights.h"

struct export
{
    weights_list versions;
    const char *to;
    enum dtype dtype; /* of the floats: one that rounding.h knows, or DTYPE_OPAQUE for their own */
    bool force;       /* replace a file that no export has made */

    /* Results: */
    uint64_t tensors, bytes;
    uint64_t overflows;   /* the values that were too big for their type */
    strings not_averaged; /* the tensors that have no mean, and are the newest version's */
};

/* It sorts the versions, the newest first, and warns of overflows, of NaNs in a mean, and of
 * tensors that have none. */
int export_weights(struct export *export, struct buf *why);
void export_free(struct export *export);
/* Appends "v3", or "the mean of v1, v2 and v3". */
void export_put_versions(struct buf *out, const struct export *export);
