/* What a store holds besides its versions: failed saves, the leftovers of rollbacks, and what an
 * interrupted transfer has left. Each goes when store/space/discard.h says that it is due. */
#pragma once

#include "upkeep/packing_turn.h"

/* Deletes what is due, failed saves past the newest few, and the removed runs that are due in the
 * directory and beside it. */
int expiry_run(struct turn *turn);

/* The same for all of the user's histories on this filesystem, finished ones too, once a day. The
 * caller holds no lease. */
void expiry_sweep(const char *dir);

struct dropped_extras {
    size_t failed_saves, leftovers;
};

/* Deletes failed saves and then leftovers, the oldest first, until about `bytes` have gone. Those
 * of other users than `owner` stay (see ANY_OWNER), as does what recovery or a rollback needs. */
int expiry_drop_early(struct turn *turn, uint64_t bytes, uid_t owner, struct dropped_extras *count);
