/* Reading all of a store to see that it is whole, and healing it from any intact copy. It takes
 * the leases that it needs. Without `repair` it also works in a store that we may not write. */
#pragma once

#include "ledger/history.h"

struct damage {
    const struct entry *entry; /* NULL where the version's own record is lost */
    uint32_t first, last;      /* the kept versions that it hits lie between these */
};

struct verification {
    size_t contents, unreadable; /* checked; and not ours to read */
    VEC(struct damage) damage;
    strings files; /* of the store, which are damaged or missing; that may hit no version */
    size_t healed;
};

/* With `repair`, what is reported is what could not be healed. */
int verification_run(struct history *history, bool repair, const struct pace *pace,
                     struct verification *result);
void verification_free(struct verification *result);
