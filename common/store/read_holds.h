/* An NFS 3 server does not know that a file is open, and frees it under its readers once it has
 * been replaced. So a protected reader gives a big checkpoint one more name, in held/, for about as
 * long as reading it can take. */
#pragma once

#include "store/place.h"
#include "store/store.h"

/* Before the file at a place on NFS is opened. It does nothing unless a job may be saving there. */
void read_hold_take(const struct place *place);
/* Whether a name in held/ is that of a hold whose time is not up. */
bool read_hold_lasts(const char *name);
/* Ends them all, for their room. */
void read_holds_drop(const struct store *store);
