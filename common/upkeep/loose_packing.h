/* Packs the loose contents of kept versions, as far as there is room for it. */
#pragma once

#include "upkeep/packing_turn.h"

struct loose_packing {
    uint64_t slack;  /* how many more bytes the store may take */
    bool spare_live; /* live files get no second copy */

    /* Results: */
    size_t packed, left_loose, failed;
    bool met_limit; /* a pack found less room than the filesystem had shown */
};

int loose_pack(struct turn *turn, struct loose_packing *packing);
/* Only removes the loose copies of what is packed already, which a packing that was stopped leaves.
 */
int loose_drop_packed(struct turn *turn);
