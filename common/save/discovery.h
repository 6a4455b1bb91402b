/* Finds the checkpoints whose names do not show them. A file is one if
 *
 *   - its content proves it a model, or it replaces such a file;
 *   - it is a sizeable binary, and its name speaks of a model or a step; or
 *   - it is a sizeable binary that this process saves again after a pause, or for the third time
 *     under a new number;
 *
 * unless its name says data. The store then learns the name (store/learned.h), and the place is
 * taken for a checkpoint's. A file that passes these tests and cannot be protected is named once.
 */
#pragma once

#include "save/file_looks.h"
#include "store/place.h"

/* The least time that training takes between two saves. */
#define DISCOVERY_PAUSE (15 * MILLISECOND)

enum discovery {
    DISCOVERED_NOTHING,
    DISCOVERED_CANDIDATE, /* its next save will tell */
    DISCOVERED_CHECKPOINT,
};

/* The program is about to write the file: from its start, if `afresh`. */
enum discovery discovery_before_write(struct place *place, bool afresh);
/* The file has been written, or one that looks like this is about to be renamed to it. */
enum discovery discovery_after_write(struct place *place, enum looks looks);
void discovery_after_fork(void);
