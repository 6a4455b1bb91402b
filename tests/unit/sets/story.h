/* Tells sets/ a story, in words that spaces part:
 *
 *   PATH saved    !PATH failed    ?PATH still being written    -PATH deleted    +PATH folder made
 *   <PATH read    >PATH or ->PATH: half of a rename            &PATH appended to
 *   PATH:3 holds epoch 3    PATH* holds weights and optimizer    PATH"TEXT a text    PATH'TO a link
 *   ~N a pause of N ms      @N writer N acts from here on        @N=R and is rank R of a launch
 *   .exit .stop .kill: how that writer ends, here                | another run begins */
#pragma once

#include "sets/act.h"
#include "sys/containers/buf.h"

struct story {
    const char *words;
    enum writer_state end; /* of the writers that the words do not end */
    int64_t idle_seconds;
    const char *declared;
    bool many_hosts;
};

struct telling {
    /* Each set as its number of acts, with ! if a group that changed something is broken, and ? if
     * it is still open. */
    struct buf sets;
    /* The rule of each group of a job's last set that is not whole, and ~ before a doubtful one. */
    struct buf rules;
    /* Of those sets, what goes back: as paths, and as places among the acts, from 0. */
    struct buf back, places;
    /* Each checkpoint file that was ever saved, as PATH=EXPERIMENT. */
    struct buf experiments;
};

/* Aborts for want of memory. */
struct telling story_tell(const struct story *story);
void telling_free(struct telling *telling);
#define AUTO_TELLING CLEANUP(telling_free)
