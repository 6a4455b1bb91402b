/* The keeper's end of store/cache_handover.h: a thread keeps the files that the shim has passed
 * open, until they are packed or changed. */
#pragma once

#include "store/store.h"

/* Does nothing but on NFS. The thread lasts as long as the process. */
void cache_keeping_start(const struct store *store);
/* Says that nothing which came before this steady time is waiting to be packed. */
void cache_keeping_release(int64_t before);
