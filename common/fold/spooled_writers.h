/* Writers whose changes wait in a spool (spool/announcements.h).
 *
 * Such a writer counts as alive until they have drained, and its run stands still at the first of
 * them: the fold sees the run as it was at that moment. If the spool is out of reach and its host
 * is dead, only a fold that must decide gives it up. Until then the host may come back and finish.
 * A writer that outlives its spool says so in its log, and any fold gives up what was in it. */
#pragma once

#include "fold/logs.h"

/* After the fates of other hosts' writers are judged. With `decide`, it gives up those that are
 * dead, so that dead_writers.h resolves their announcements. */
int spooled_writers_judge(struct history *history, struct logs *logs, bool decide);
/* After that: tells the next resume and `status` what is lost, and with `aloud` gives notice. */
int spooled_writers_tell_losses(const struct history *history, const struct logs *logs, bool aloud);

/* What still waits in spools. */
struct undrained {
    char host[72];    /* another that has some; or empty */
    int64_t ended_by; /* all that ended writers have left on other hosts is earlier; or 0 */
    bool here;        /* this host has some that recovery depends on, or that are unseen */
};

void spooled_writers_report(const struct history *history, const struct logs *logs,
                            struct undrained *undrained);

/* The change, waiting or landing, at which a run with this log stands still, if it is earlier than
 * `first`, which may be NULL. */
const struct logged *spooled_first_of(const struct log *log, const struct logged *first);

enum spooled_standing { STANDS_AS_LOGGED, STANDS_PENDING, STANDS_UNSEEN };
/* What an event was, at the moment of `first`. */
enum spooled_standing spooled_standing_of(const struct logged *logged, const struct logged *first);
