/* Chooses the versions that go when bytes must, and no more than that takes. A version that holds
 * nothing but what a more precious one does is never chosen. It only chooses. */
#pragma once

#include "upkeep/retention.h"
#include "upkeep/standings.h"

struct thinning {
    enum worth most; /* nothing more precious is chosen */
    uint64_t wanted; /* bytes, as they were saved; or inodes */
    /* For a size limit, the oldest go first, and the best is like any other: */
    const struct policy *policy; /* of the versions that it gives the limit `max_size` */
    uint64_t max_size;
    uint32_t experiment; /* unless 0, only of this one */
    /* For room, with no `policy`, they go evenly, so that each experiment's span stays covered: */
    uid_t owner;
    bool inodes;
    const hashes *bases; /* unless NULL, those that saved none of these contents go first */
};

/* `rule` is a struct thinning. */
version_chooser thinning_choose;
/* How much all that it may choose would give. */
int thinning_offer(struct history *history, const struct thinning *rule, uint64_t *offer);

#define ANY_OWNER ((uid_t)-1)
bool version_is_owned_by(const struct version *version, uid_t owner);
