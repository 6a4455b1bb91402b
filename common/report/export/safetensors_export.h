/* Writes a version's weights as one safetensors file, bit for bit and in bounded memory. The file
 * gets its name only once it is whole and durable. `why` is as in problem.h. */
#pragma once

#include "report/export/version_weights.h"

struct export
{
    const char *to;
    bool force; /* replace a file that no export has made */

    /* Results: */
    uint64_t tensors, bytes;
};

int export_weights(const struct version_weights *found, uint32_t version, struct export *export,
                   struct buf *why);
