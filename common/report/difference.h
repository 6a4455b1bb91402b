/* What `diff` finds between two sets of files, and how it is printed. */
#pragma once

#include "cli/file_argument.h"
#include "formats/tensors/comparison.h"

enum { BEFORE, AFTER, SIDES };

/* One file on each side. A side that lacks it has no path. */
struct pair {
    struct operand files[SIDES];
    bool same_bytes;
    struct comparison comparison;
};

struct difference {
    const char *labels[SIDES]; /* as they were typed */
    struct pair *pairs;
    size_t count;
    /* By the side of the optimizer, then by the side of the parameters. */
    tensor_list misfits[SIDES][SIDES];
};

int difference_print_json(const struct difference *difference);
int difference_print_text(const struct difference *difference);
