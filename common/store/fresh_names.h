/* Keeps NFS from showing a protected program a checkpoint that has been replaced.
 *
 * A save replaces its file by a rename, and history may keep the old one alive by a link. Another
 * host would go on opening that for as long as it caches the name (sys/nfs.h). */
#pragma once

#include "store/place.h"
#include "store/stamp.h"

/* Brings `has_store` up to date, as recovery needs before anything is changed. */
void fresh_names_find_store(struct place *place);
/* After recovery, which may have been another host's. */
void fresh_names_before_write(struct place *place, bool truncates);
/* This one also finds names that were missing a moment ago, and returns whether it is NFS. */
bool fresh_names_before_read(const struct place *place, bool opens);
/* Finds a name that another host gave within the tick of this one's last change to its folder. NFS
 * 3 shows that only in a new listing. */
void fresh_names_after_rename(const struct place *place);
/* Before `old` is replaced: says once that unprotected readers may go on seeing it, if they may. */
void fresh_names_warn_of_others(const struct place *place, const struct stamp *old);
