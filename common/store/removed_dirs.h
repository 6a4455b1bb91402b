/* How a store outlives its directory. A directory that holds nothing but our own files is not
 * removed but renamed to PARENT/.ckptsafe-removed/NAME, where it stays for a week. */
#pragma once

#include "sys/base.h"

/* Paths are absolute. A file that another process is saving is that process's, not ours. */
bool removed_dir_is_only_ours(const char *dir);
/* Takes the directory away, as rmdir would. In the system's temp folder it is deleted. */
int removed_dir_put_aside(const char *dir);
/* Gives a new directory the store that its namesake had. With `search`, also if its parents were
 * removed and came back unseen. */
void removed_dir_bring_back(const char *dir, bool search);
/* Deletes the removed directories of `parent` that have had their week. */
void removed_dir_expire(const char *parent);

/* Whether this is /tmp or its like, which everyone shares, so that nothing of ours stays in it. */
bool path_is_temp_root(const char *dir);
