/* The events of one call of the program's, which take effect together or not at all. */
#pragma once

#include "save/commit.h"
#include "save/name_changes.h"

struct batch {
    struct journal journal;
    VEC(struct event) events;
    strings texts; /* what the events point to */
    int error;     /* of a data fsync */
};

struct batch batch_open(const char *dir);
void batch_close(struct batch *batch);
#define AUTO_BATCH CLEANUP(batch_close)

/* Each logs an intent. Paths are relative to the directory, but `file` is absolute. */
void batch_delete(struct batch *batch, const char *path, unsigned flags);
void batch_folder(struct batch *batch, const char *path);
void batch_symlink(struct batch *batch, const char *path, const char *target);
void batch_save(struct batch *batch, const char *path, unsigned flags, int fd, const char *file);

/* Makes the intents durable. */
void batch_sync(struct batch *batch);
/* Logs how the call went, and if well makes the name `path` durable first. Returns `result`. */
int batch_end(struct batch *batch, const char *path, int result);
