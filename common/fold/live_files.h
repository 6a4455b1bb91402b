/* The live files, as history reads them. No path leads out of the directory by a symlink. */
#pragma once

#include "ledger/history.h"

/* An empty stamp if nothing is there. */
int live_stamp(const struct history *history, const char *path, struct stamp *stamp);
int live_open(const struct history *history, const char *path, struct stat *status);
/* -ESTALE unless the file is sure to be still as `entry` has it. */
int live_open_as_saved(const struct history *history, const char *path, const struct entry *entry);
/* Describes what is there, hashing a file. Its type is ENTRY_GONE if that is nothing of ours. */
int live_read(struct history *history, const char *path, struct entry *entry);
/* Gives history a durable copy of the file that live_read() has described. -ESTALE if it changed.
 */
int live_keep(struct history *history, const char *path, const struct entry *entry);
/* The same by a hard link or not at all, under the name `kept` in loose/. */
int live_link(struct history *history, const char *path, const struct entry *entry,
              const char *kept);
/* live_read() and live_keep(). */
int live_capture(struct history *history, const char *path, struct entry *entry);
/* The same for an open file, which has the name `name` in `folder` and stands for `path`. */
int live_keep_open_file(struct history *history, int fd, int folder, const char *name,
                        const char *path, const struct entry *entry);
/* Makes the names from `path` up to the directory durable. */
int live_sync_name(const struct history *history, const char *path);
/* Whether the version is the newest of its experiment, and the checkpoint files that it changed
 * still stand. */
bool live_holds_version(const struct history *history, const struct version *version);
/* Whether the file is whole by its format and has no holes, as a power cut leaves them. */
bool file_proves_whole(int fd, const char *name);
