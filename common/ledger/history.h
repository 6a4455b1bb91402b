/* Opening a store's history, and adding to it.
 *
 * Reading takes no lock and no write permission. One handle is for one thread at a time, but for
 * its `objects`. To change a history, lock it, stage records (record_writing.h) and commit them.
 * After a commit that failed, memory is ahead of the disk: the handle is `stale`, and can only be
 * closed. */
#pragma once

#include "ledger/versions.h"

/* `dir` is absolute and has no symlinks. Errors are those of store_open(). */
int history_open(const char *dir, bool create, struct history **history);
void history_cleanup(struct history **history);
#define AUTO_HISTORY CLEANUP(history_cleanup)
/* Reads what others have committed since. */
int history_refresh(struct history *history);

/* Takes the ledger's lease and refreshes. -EBUSY if it is held and `wait` is false. */
int history_lock(struct history *history, bool wait);
void history_unlock(struct history *history);
/* Applies records to memory, and keeps them for the next commit. */
int history_stage(struct history *history, const struct buf *records);
/* The same for records that anyone could work out again, and that are worth no commit of their own.
 */
int history_defer(struct history *history, const struct buf *records);
/* Makes them durable. -ESTALE if someone else has committed first. */
int history_commit(struct history *history);
/* For staged records that anyone could work out again: if there is no room for them, they wait
 * for the next commit, and the handle stays sound. */
int history_commit_if_room(struct history *history);
/* Marks the versions as pruned, durably, even with not a block to spare. Nothing else is staged. */
int history_commit_pruned(struct history *history, const version_numbers *numbers);
