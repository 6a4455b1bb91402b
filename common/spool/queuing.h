/* Gives a change its turn: the program's end of the spool (S1 and S4 of spool.h). After an error
 * the change is not queued, and an open entry is still open. */
#pragma once

#include "spool/spool.h"
#include "store/place.h"

/* A new entry of this process. Its strings are the place's. */
struct spool_entry queuing_entry(enum spool_kind kind, const struct place *place);

/* An open entry's file, which is open as `fd`. It is hashed unless the entry says that it is. */
int queuing_file(struct spool *spool, struct spool_entry *entry, int fd, bool announced);
/* Any other kind. `target` is a symlink's. */
int queuing_change(struct spool *spool, struct spool_entry *entry, const char *target,
                   bool announced);

/* Why the file open as `fd` must not get this path in the view, or NULL. */
const char *queuing_objection(struct spool *spool, int fd, const char *path);
/* Whether this process's next change in `dir` must wait its turn behind an entry; with `major`,
 * behind a checkpoint file. */
bool queuing_is_behind(struct spool *spool, const char *dir, bool major);
