/* Shows a program what waits in the spool under the names that it will have (spool/view.h). A path
 * that is given here holds until this thread calls spool_lookup_end(), which it must do as soon as
 * it has made its call, since the drainer waits for that. These enter a guard themselves. */
#pragma once

#include "spool/view.h"

/* The path to use in this one's stead, or NULL. */
char *spool_lookup(int dir, const char *path, bool follow);
/* The same for a folder, with what its listing must change. */
char *spool_lookup_folder(int dir, const char *path, struct listing_changes *changes);
void spool_lookup_end(void);

/* What realpath() should give instead of the path that the last lookup gave, or NULL. */
const char *spool_lookup_real_path(void);
/* For a call that reads a tree by ways of its own: has all in it drain first. */
void spool_lookup_make_real(int dir, const char *path);
