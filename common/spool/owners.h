/* The processes that have entries in a spool. Each has a file in owners/, named like a writer's
 * log, with all that the drainer needs to act as that process: its settings and its launch. */
#pragma once

#include "spool/spool.h"

/* This process's name as an owner. */
const char *owner_self(void);
/* Whether it has asked for that. */
bool owner_is_named(void);
/* Sees to it that its file is there, durably. */
int owner_introduce(const struct spool *spool);
/* Whether that file has gone, and every entry of this process with it. It takes the lock. */
int owner_is_forgotten(struct spool *spool);
void owner_after_fork(void);

struct process owner_process(const struct spool_entry *entry);
bool owner_is_of_earlier_boot(const struct spool_entry *entry);
/* One in another container cannot be seen, but for as long as it lives it has a lock on its file.
 */
bool owner_is_alive(const struct spool *spool, const char *owner);

/* Makes the owner's settings this process's, and appends its launch record to `launch`.
 * -EBADMSG if its file is missing or damaged. */
int owner_become(const struct spool *spool, const char *owner, struct buf *launch);
/* With the lock held: removes the files of dead owners that have no entries. Returns whether any
 * live one is left. */
bool owners_sweep(const struct spool *spool);
