#include "spool/writer_search.h"

#include "spool/drainer.h"
#include "spool/owners.h"
#include "sys/clock.h"

#include <fcntl.h>

static bool was_there_at(const struct spool *spool, int64_t time)
{
    struct statx status;
    return statx(spool->root, "", AT_EMPTY_PATH, STATX_BTIME, &status) == 0 &&
           (status.stx_mask & STATX_BTIME) &&
           status.stx_btime.tv_sec * SECOND + status.stx_btime.tv_nsec < time;
}

/* The error may have passed, or be that of a mount which is read-only for us alone. */
static bool may_yet_drain(const struct spool *spool, const char *dir, int error)
{
    return error == -EROFS ? drainer_is_running(spool)
                           : error_is_trouble(error) && !spool_failure(dir);
}

enum spool_finding writer_search(const char *dir, const struct process *writer, int64_t used_at)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    int result = spool_open_locked(dir, false, &spool);
    if (result < 0)
        return may_yet_drain(&spool, dir, result) ? SPOOL_HAS_ENTRIES : SPOOL_UNREACHED;
    VEC_EACH (entry, &spool.queue->entries) {
        struct process owner = owner_process(entry);
        if (process_equal(&owner, writer))
            return SPOOL_HAS_ENTRIES;
    }
    return was_there_at(&spool, used_at) ? SPOOL_HAS_NONE : SPOOL_UNREACHED;
}
