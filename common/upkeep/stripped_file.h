/* A file as it reads with zeros in place of its optimizer's tensors. All else stays where it was,
 * so its format's parser still finds the weights. It must not move once it is made. */
#pragma once

#include "formats/contents.h"
#include "objects/pace.h"
#include "sys/containers/buf.h"
#include "sys/hash/hash.h"

struct stripped_range {
    uint64_t start, end;
};

struct stripped_file {
    struct source source;
    const struct source *whole;
    VEC(struct stripped_range) ranges; /* in order, and apart */
    uint64_t bytes;                    /* in them */
};

/* A storage that any other tensor shares stays. `cut_out` gets the stretches of the file in which
 * no tensor is left, as the ledger spells them. Free `file` either way. */
int stripped_file_make(const struct source *whole, const struct contents *contents,
                       struct stripped_file *file, struct buf *cut_out);
int stripped_file_hash(const struct stripped_file *file, struct hash *hash,
                       const struct pace *pace);
void stripped_file_free(struct stripped_file *file);
