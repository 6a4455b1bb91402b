/* What `diff` finds between two files, or between two versions role by role. A difference starts
 * zeroed and is freed even after a failure. `why` is as in problem.h. */
#pragma once

#include "formats/tensors/comparison.h"
#include "formats/tensors/optimizer_fit.h"
#include "report/checkpoint_file.h"
#include "report/json_values.h"

enum { BEFORE, AFTER, SIDES };

/* One file on each side. A side that lacks it has no path. */
struct file_pair {
    struct checkpoint_file files[SIDES];
    bool same_bytes;
    struct comparison comparison;
};

struct difference {
    struct file_pair *pairs;
    size_t count;
    /* By the side of the optimizer, then by the side of the parameters. */
    tensor_list misfits[SIDES][SIDES];
};

int difference_of_versions(struct history *history, struct version *const versions[SIDES],
                           struct difference *difference, struct buf *why);
/* For two files: make one pair, open both of its files, and then compare them. */
int difference_make_pairs(struct difference *difference, size_t count, struct buf *why);
int difference_of_files(struct difference *difference, struct buf *why);
void difference_free(struct difference *difference);

json_t *difference_json(const struct difference *difference);
/* The pair's later path, if it has one. */
const char *difference_path(const struct file_pair *pair);
/* What became of the file as a whole: added, removed, changed or unchanged. */
enum change_kind difference_kind(const struct file_pair *pair);
extern const char *const DIFFERENCE_WORDS[CHANGE_NONE + 1];
