/* What contents take on disk, and which of them others are built on. It reads the packs' headers
 * and tables, and needs no lease. */
#pragma once

#include "objects/objects.h"

/* The bytes of the parts that the content has brought, or else those of a loose copy. */
uint64_t objects_footprint(struct objects *objects, struct hash hash);
/* Lists, sorted, the homes of the bases of other contents' chunks. Their room comes free only once
 * those chunks are encoded anew, which takes room first. */
int objects_list_bases(struct objects *objects, hashes *homes);
