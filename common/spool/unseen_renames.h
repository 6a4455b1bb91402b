/* From the last byte of a temp file to its close, its placeholder may stand at any name in its
 * folder (placeholders.h). Its entry is SPOOLED_RENAMING for that long, and whoever would look at a
 * name there waits. A folder has one such entry at a time. */
#pragma once

#include "spool/placeholders.h"
#include "spool/spool.h"

/* Readies the folder, durably. -ETIMEDOUT if another rename there does not end. */
int unseen_rename_begin(struct spool *spool, struct spool_entry *entry);
/* As placeholder_undo(). Others go on waiting until the entry is put without the flag. */
int unseen_rename_undo(const struct spool_entry *entry, struct placeholder_fate *fate);

/* With the lock held, and `exclusive` as it is: returns once no placeholder can be at this path, in
 * it or above it. That of a dead process is undone. 1 if the lock was let go meanwhile. After
 * -ETIMEDOUT, as after success, it is held. This thread's own rename is not waited for. */
int unseen_renames_await(struct spool *spool, bool exclusive, const char *path);
