/* Looks in the directories that a run saves to for proof that it has gone bad: a live checkpoint
 * that one of its own writers saved, and of which version_went_bad() holds. While a directory has a
 * keeper, the watch only reads that one's verdicts. */
#pragma once

#include "ledger/history.h"
#include "store/log/run_trail.h"

struct bad_save {
    const char *dir; /* the trail's */
    uint32_t version;
};

struct watched_directory {
    struct history *history; /* open while there may be more to learn */
    int64_t clock;           /* the store's, when it was last read */
    uint64_t searched;       /* changes with the ledger and with the trail */
};

struct run_watch {
    struct run_trail *trail;
    const struct pace *pace;
    /* It is called for each one that is added to `found`. */
    void (*tell)(const struct history *history, const struct version *version);
    VEC(struct bad_save) found; /* at most one for each experiment */

    VEC(struct watched_directory) directories; /* as in the trail */
};

/* Neither fails: a directory that cannot be read gives no proof. */

/* While the run goes on. It costs little unless something has been saved. */
void run_watch_look(struct run_watch *watch);
/* Once it has ended: recovers, and judges all that it saved. Unless it was stopped for what has
 * been found, a spike that it has ended in counts too. `failed_root` is as in a fold. */
void run_watch_look_at_end(struct run_watch *watch, uint32_t failed_root);
/* Forgets all that it has seen, and can then be used again. */
void run_watch_clear(struct run_watch *watch);
