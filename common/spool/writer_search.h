/* What a spool that a writer's log names still has of that writer. */
#pragma once

#include "store/log/writer_id.h"

enum spool_finding {
    SPOOL_UNREACHED, /* it is not there, has failed, or is not the one that the writer used */
    SPOOL_HAS_NONE,
    SPOOL_HAS_ENTRIES, /* or may have */
};

/* A path in a log is trusted only as far as to look for this user's own spool there. `used_at` is a
 * time, on this boot, at which the writer had an entry; or 0. */
enum spool_finding writer_search(const char *dir, const struct process *writer, int64_t used_at);
