/* Reading a store and its live files to see that they are whole, and healing them from any intact
 * copy. It takes the leases that it needs. Without `repair` it also works in a store that we may
 * not write. */
#pragma once

#include "upkeep/live_damage.h"

struct damage {
    const struct entry *entry; /* NULL where the version's own record is lost */
    uint32_t first, last;      /* the kept versions that it hits lie between these */
};

struct verification {
    size_t contents, unreadable; /* checked; and not ours to read */
    VEC(struct damage) damage;
    strings files; /* of the store, which are damaged or missing; that may hit no version */
    live_damages live;
    size_t healed;
};

enum repair { REPAIR_NOTHING, REPAIR_STORE, REPAIR_LIVE_FILES_TOO };

/* What is reported is what has not been healed. */
int verification_run(struct history *history, enum repair repair, const struct pace *pace,
                     struct verification *result);
void verification_free(struct verification *result);
