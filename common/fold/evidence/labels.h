/* Where training stood at a version: from a key in one of its files, else from a name. */
#pragma once

#include "ledger/record_reading.h"

/* What a file was found to hold. It is read once, however often it is asked for. */
struct finding {
    struct progress progress;
    struct holding holds;
};

/* NULL if the file cannot be read. */
const struct finding *finding_of(struct history *history, const char *path,
                                 const struct entry *entry);

/* With `newest_only`, the files are of several checkpoints, and the latest is meant. */
struct progress label_changes(struct history *history, const changes *list, bool newest_only);
/* Gives `progress` what it lacks and `other` has. */
void progress_fill(struct progress *progress, const struct progress *other);

/* Lists a stored file's tensors and scalars, and calls `use` with them. */
int content_examine(struct history *history, const char *path, const struct entry *entry,
                    int (*use)(const struct source *source, const struct contents *contents,
                               void *context),
                    void *context);
