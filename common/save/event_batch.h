/* The events of one call of the program's, which take effect together or not at all. */
#pragma once

#include "save/program_call.h"
#include "store/log/writer_log.h"

struct event_batch {
    struct writer_log log;
    VEC(struct event) events;
    strings texts; /* what the events point to */
    int error;     /* of a data fsync */
};

struct event_batch event_batch_open(const char *dir);
void event_batch_close(struct event_batch *batch);
#define AUTO_EVENT_BATCH CLEANUP(event_batch_close)

/* Each logs an intent. Paths are relative to the directory, but `file` is absolute. */
void event_batch_delete(struct event_batch *batch, const char *path, unsigned flags);
void event_batch_folder(struct event_batch *batch, const char *path);
void event_batch_symlink(struct event_batch *batch, const char *path, const char *target);
void event_batch_save(struct event_batch *batch, const char *path, unsigned flags, int fd,
                      const char *file);

/* Makes the intents durable. */
void event_batch_sync(struct event_batch *batch);
/* Logs how the program's call went, and returns `result`. */
int event_batch_end(struct event_batch *batch, int result);
/* Both, around the call itself, which is not made if a data fsync has failed. `path` is the name
 * that the call makes, which is durable on return; it may be NULL in a batch without saves. */
int event_batch_commit(struct event_batch *batch, const char *path, struct program_call call);
