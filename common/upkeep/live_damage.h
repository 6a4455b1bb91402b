/* Live files that are not what history says, through no save that it knows of. Finding them changes
 * nothing. */
#pragma once

#include "ledger/history.h"

enum live_fault {
    LIVE_ALTERED, /* its bytes are not those that were saved, though its size and time are */
    LIVE_TORN,    /* an unprotected program has left it cut short, or is still writing it */
};

struct live_damage {
    enum live_fault fault;
    const struct entry *whole; /* what history has for its path */
    uint32_t version;          /* the newest whole checkpoint that has that */
    bool lost;                 /* history's copy is damaged too */
};

typedef VEC(struct live_damage) live_damages;

/* Reads each live file whose stamp is the one that history has. `bad` are its damaged contents. */
int live_damage_find(struct history *history, const hashes *bad, const struct pace *pace,
                     live_damages *found);
/* The same for one file, which it appends to `found` if it is damaged. */
int live_damage_examine(const struct history *history, const struct entry *entry,
                        live_damages *found);
/* For a file that is known to be cut short. False unless that is an unprotected program's doing,
 * and history has a whole one. */
bool live_damage_of_cut_file(const struct history *history, const char *path,
                             struct live_damage *damage);
/* Appends the command that brings a torn file's checkpoint back. */
void live_damage_put_rollback(struct buf *out, const struct history *history,
                              const struct live_damage *damage);

/* Gives an altered file history's bytes, and sets its own aside. It takes the ledger's lease. */
int live_damage_repair(struct history *history, const struct live_damage *damage);
