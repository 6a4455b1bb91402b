/* When a protected program starts the drainer, and when it waits for it. Whatever the spool cannot
 * stand in for is done on the real files, once those are as the program sees them. All of it is for
 * use inside a guard. An error is one that the drain has met, and has been told. A spool that has
 * failed (lost_spool.h) gives none. */
#pragma once

#include "spool/spool.h"
#include "store/place.h"
#include "store/settings.h"

/* All that a program without a spool ever pays for it. */
static inline bool spool_is_set(void)
{
    return settings()->spool;
}

/* Opens the spool that is set, and says once if that cannot be done. */
bool spool_waits_open(struct spool *spool);
void spool_waits_wake_drainer(const struct spool *spool);

/* Until no entry is on the way to this path, or below it. */
int spool_waits_for_path(int dir, const char *path, bool follow);
/* Until the entries have drained that a change in this checkpoint directory must come after. */
int spool_waits_for_directory(const char *dir);
/* Before recovery: until what dead processes have left there has drained, or proved to be stale. */
void spool_waits_for_the_dead(const char *dir);
/* Before a folder without a store is listed: until what was left for an earlier one is set aside.
 */
void spool_waits_for_storeless(int dir, const char *path);
/* Until other hosts have drained what they have for this place, or with `inside` for what is in it.
 * It says so if they do not. Returns whether they had anything. */
bool spool_waits_for_other_hosts(const struct place *place, bool inside);
/* The same before a folder is listed. */
void spool_waits_to_list(int dir, const char *path);

/* As queuing_is_behind(), or behind any entry of another host. */
bool spool_waits_is_behind(struct spool *spool, const struct place *place, bool major);

void spool_waits_at_start(void);
void spool_waits_at_exit(int status);
