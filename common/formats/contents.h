/* What a checkpoint file holds: its tensors, and the numbers that were saved beside them. The
 * contents own all their names. They say where each tensor lies, and hold none of its elements. */
#pragma once

#include "formats/check.h"
#include "formats/tensors/tensor.h"
#include "sys/containers/vec.h"
#include "sys/source.h"

/* A number saved beside the tensors, such as the epoch or a loss. A tensor of rank 0 is also one,
 * unless it is kept for each parameter or layer. */
struct scalar {
    char *name;
    double value;
    double logged_at; /* in a log, which is a list of records: the last one's "step"; else NAN */
};

struct contents {
    struct check check;
    VEC(struct tensor) tensors;
    VEC(struct scalar) scalars;
    strings keys;         /* the first at the top that have more under them than one value */
    bool past_limits;     /* so it lists nothing */
    bool json_ends_early; /* it is empty, or an object that is never closed */
};

/* Lists what a file holds, in under 128 MiB. A JSON file has scalars only. Fails only on a read
 * error or a lack of memory. A compressed file is decoded and checked, and its tensors have no
 * storage. Free `contents` either way. */
int contents_read(const struct source *source, const char *name, struct contents *contents);
/* The same for a caller that wants the tensors' bytes: a compressed file lists nothing. */
int contents_read_plain(const struct source *source, const char *name, struct contents *contents);
void contents_free(struct contents *contents);
