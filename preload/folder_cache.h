/* Which folders have a store, so that calls on other files cost no system call of ours. A folder is
 * known by the program's own spelling, for a second at most. Nothing here takes a lock. */
#pragma once

#include "store/place.h"

enum store_presence { PRESENCE_UNKNOWN, PRESENCE_NO_STORE, PRESENCE_STORE, PRESENCE_STORE_ON_NFS };

/* These are about the store that place_find() gives for `path`, whose folder takes `length`. */
enum store_presence folder_cache_recall(int dir, const char *path, size_t length);
bool folder_cache_is_storeless(int dir, const char *path);
void folder_cache_note_store(int dir, const char *path, bool on_nfs);
/* Notes nothing unless `place` shows that the whole folder has none. */
void folder_cache_note_storeless(int dir, const char *path, const struct place *place);

/* Whether this very folder, which is empty or ends with a slash, has a store. If that is not known,
 * it enters a guard and asks the kernel. */
bool folder_cache_holds_store(const char *folder, size_t length);

/* For when a spelling may have come to mean another folder, or a store has been made. */
void folder_cache_forget(void);
