/* The numbers in a path, and what the words beside them say that they are. Whether they behave so
 * is for name_labels.h to tell. Nothing here allocates. */
#pragma once

#include "frameworks/progress.h"

#define NAME_NUMBERS_MAX 8

enum count_unit { UNIT_UNSAID, UNIT_EPOCH, UNIT_STEP };

/* A number that may count epochs or steps. */
struct name_number {
    int64_t value;
    enum count_unit unit;
    bool sure; /* as epoch=3 is. 100_epochs and batch32 may be settings, and a bare 50 a depth. */
};

struct name_numbers {
    struct name_number items[NAME_NUMBERS_MAX];
    size_t count;
    /* A digest of the path without those numbers, its scores and its times. The saves of one series
     * share it. */
    uint64_t shape;
    struct progress score; /* the first that has a name, as the metric */
};

struct name_numbers name_numbers_of(const char *path);
