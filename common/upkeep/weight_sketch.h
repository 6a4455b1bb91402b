/* Measures a version's weights from a sample of each tensor, for spikes.h to judge by. */
#pragma once

#include "formats/contents.h"
#include "ledger/versions.h"

/* The sums over one file. */
struct file_sketch {
    const struct entry *entry;
    bool is_copy; /* a best or a backup, which may be of another time */
    uint64_t model;
    double elements, squares, values[SKETCH_SIZE];
};

typedef VEC(struct file_sketch) file_sketches;

/* Adds the file, if it holds weights. */
int weight_sketch_add(file_sketches *files, struct history *history, const struct entry *entry,
                      const struct source *source, const struct contents *contents);
/* Of all the shards, and of one of several files with the same tensors. Its `model` is 0 if there
 * are no weights. It sorts `files`. */
struct weight_sketch weight_sketch_of(file_sketches *files);
