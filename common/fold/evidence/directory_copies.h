/* A copy of a directory, or the same one seen through another mount, has a store that tells of the
 * same saves. It holds no further part of a checkpoint, and must not be changed as if it did. */
#pragma once

#include "fold/logs.h"

/* The first file that a protected program saved to a store, as it was recorded. */
struct first_save {
    const char *path; /* NULL if there is none */
    struct stamp stamp;
};

struct first_save first_save_of(const struct history *history, const struct logs *logs);
bool first_saves_match(const struct first_save *a, const struct first_save *b);
/* Whether any live file is the very one that was saved, which in a copy none is. */
bool holds_original_files(const struct history *history, const struct logs *logs);
