/* A save that writes to the file itself, in the states UNCHANGED and CHANGING (see save.h). Before
 * each change, the log has what a fold must know if the writer dies in it. Before the first one,
 * history has a copy of the earlier file, unless small_changes.h lets it go without. */
#pragma once

#include "save/save.h"

/* Before the first change, if there is no saying when that comes. */
void in_place_will_change(struct save *save);
/* Around a write, and before a truncation. `offset` is where the call says. */
void in_place_will_write(struct save *save, uint64_t offset, uint64_t length);
void in_place_has_written(struct save *save, uint64_t offset, uint64_t length);
void in_place_will_truncate(struct save *save, uint64_t size);
/* Before writes that we do not see, as through a stream or a mapping. */
void in_place_will_write_unseen(struct save *save);
/* For a file that is being written already, or whose earlier bytes are gone. */
void in_place_has_begun(struct save *save, unsigned flags);
/* The program has fsynced its changes, so they must not be undone. */
void in_place_synced(struct save *save);

/* Another program goes on writing, so only a fold can say how the save ended. */
void in_place_leave(struct save *save);
/* Checks and commits the file, which is open to read as `fd`. An incomplete one has its name
 * already, so mostly it can only be reported. */
int in_place_finish(struct save *save, int fd);
