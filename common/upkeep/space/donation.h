/* What one history gives up when room is short. Each call opens it, takes its packing lease, takes
 * one step and lets go again, so that nobody ever waits for one history while holding another. */
#pragma once

#include "upkeep/space/expiry.h"
#include "upkeep/standings.h"

/* In the order in which they are tried. Versions go by their worth, from GIVE_VERSIONS on. */
enum gift {
    GIVE_GARBAGE, /* what nothing needs, once the writers' logs are folded */
    GIVE_EXTRAS,  /* failed saves and leftovers */
    GIVE_COPIES,  /* second copies of live files */
    GIVE_OPTIMIZER_STATE,
    GIVE_VERSIONS,
    GIFT_COUNT = GIVE_VERSIONS + WORTH_UNTOUCHABLE
};

struct donation {
    const char *dir;
    uid_t owner;
    int64_t patience; /* as for turn_begin() */
    const struct pace *pace;
    uint64_t bytes, files; /* that are short */
    int64_t left;          /* the room that there is to work in */
    bool reflinks_count;   /* as they do against a quota */
    bool urgent;           /* a call is waiting, which fails otherwise */
};

struct gifts {
    size_t removed_runs, copies, optimizer_states, versions;
    struct dropped_extras extras;
    bool best;
    uint64_t bytes, files; /* by which the stores have shrunk */
};

/* Adds what has gone to `given`. Returns whether anything has. */
int donation_make(const struct donation *donation, enum gift gift, struct gifts *given);

struct offer {
    uint64_t versions[WORTH_UNTOUCHABLE]; /* what those up to each worth would give, as saved */
    uint64_t bytes, files;                /* the most that it could give in all */
};

/* It takes no lease, so it does not know of saves that are not folded yet. */
int donation_offer(const struct donation *donation, struct offer *offer);
