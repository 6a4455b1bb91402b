/* The steps that every way of saving shares. The order is the protocol:
 *
 *   C1  The bytes are fsynced before they get their name.
 *   C2  History's copy, the predecessor and the intent are durable before the name changes.
 *   C3  The name is durable before the program's call returns.
 *   C4  Only the data's fsync and the rename can fail a save. No fsync is tried twice,
 *       unless the bytes have been written again (room/lost_writes.h).
 *
 * That takes three fsyncs, of the bytes, the log and the folder, wherever one of them is known to
 * cover history's link as well (sys/disk.h).
 * With CKPTSAFE_SYNC=background the fsyncs of C1 to C3 are left to the keeper. */
#pragma once

#include "store/log/writer_log.h"
#include "store/place.h"

/* A new event for saving the file at this place. */
struct event commit_event(const struct place *place, unsigned flags);
/* Takes the file `from`, open as `fd`, into history and logs the intent. `event->hash` is filled
 * unless it is flagged as known. */
void commit_record(struct writer_log *log, struct event *event, int fd, const char *from);
/* C1, for one file. */
int commit_sync_data(const struct event *event, int fd);
/* C1, for a file that has its name already, so that a failure is reported as damage. */
int commit_sync_in_place(const struct event *event, const char *path, int fd);
/* Says that the save of `path` has failed at C1, and returns `error`. */
int commit_report_unsynced(const char *path, int error);
/* C2, for all that was recorded. */
void commit_sync_history(struct writer_log *log, const struct event *event);
/* C3: the folders from that of `path` up to the checkpoint directory `dir`. */
void commit_sync_name(const struct event *event, const char *dir, const char *path);

/* All of it, for a file that has its name already. */
int commit_in_place(struct writer_log *log, struct event *event, const struct place *place, int fd);
