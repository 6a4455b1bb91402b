/* The keeper's end of store/cache_handover.h: a thread keeps the files that the shim has passed
 * open, until they are packed or replaced. */
#pragma once

#include "store/store.h"

/* Does nothing but on NFS. The thread lasts as long as the process. */
void cache_keeping_start(const struct store *store);
/* Whether this host's keeper packs, and so has a use for them. At first it has. */
void cache_keeping_allow(bool wanted);
