/* The spools that hold changes for one checkpoint directory, as a command deals with them. Those of
 * this user on this host are found by the setting, and by the writers' logs. */
#pragma once

#include "fold/spooled_writers.h"
#include "spool/drainer.h"

/* Adds their directories. */
int store_spools_find(struct history *history, strings *dirs);

enum awaited_writers {
    AWAIT_LATER,  /* does not even look, since a fold will show whether there are any */
    AWAIT_NONE,   /* only sees to it that a drainer runs, unless the keeper is off */
    AWAIT_UNSEEN, /* all of a spool other than the one that is set, which the caller cannot see */
    AWAIT_ENDED,
    AWAIT_ALL,
};

/* Waits for those on this host. `goal` gives the callback. `why` is as in problem.h. */
int store_spools_await(struct history *history, enum awaited_writers which, struct drain_goal goal,
                       struct buf *why);
/* Words an error of drainer_await(). */
int store_spools_problem(const struct spool *spool, const struct backlog *left, int error,
                         struct buf *why);

/* After a recovery, which must then look again: waits for `undrained`, on other hosts for as long
 * as those show life. */
int store_spools_await_undrained(struct history *history, const struct undrained *undrained,
                                 struct drain_goal goal, struct buf *why);
