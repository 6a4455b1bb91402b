/* One entry's turn: the drainer becomes its owner, opens its store, and goes on with its log. */
#pragma once

#include "spool/spool.h"
#include "store/log/writer_log.h"

struct drain_turn {
    struct spool *spool;
    int claim; /* see spool/drainer.h */
    struct spool_entry entry;
    struct arena texts;
    struct store store; /* closed unless the entry is announced, and its store is there */
    struct writer_proxy proxy;
    struct buf launch;
    /* Called every few MiB of a copy. */
    void (*pace)(struct drain_turn *turn);
};

#define DRAIN_TURN_NONE ((struct drain_turn){.store = STORE_CLOSED})

/* For a turn that has its spool and its entry. -ENODEV if the directory's filesystem is not there,
 * and -EBADMSG if the owner's file is not. From now on, warnings go to the spool's notices. */
int drain_turn_begin(struct drain_turn *turn);
void drain_turn_end(struct drain_turn *turn);
#define AUTO_DRAIN_TURN CLEANUP(drain_turn_end)

/* -ENODEV if the bare mount point is all that is there. */
int drain_turn_check_filesystem(const struct drain_turn *turn);
/* Before anything is logged. It ends the events that a killed drainer has left open. */
int drain_turn_take_over_log(struct drain_turn *turn, bool landed);
/* Writes the entry back with these flags set and those cleared, and keeps what others have set. */
int drain_turn_mark_locked(struct drain_turn *turn, unsigned set, unsigned cleared);
/* As spool_notices_post(). */
void drain_turn_tell(const struct drain_turn *turn, const char *format, ...) PRINTF_LIKE(2, 3);
