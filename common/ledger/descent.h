/* Which save follows from which. A rollback starts a branch, so the versions form a tree. All of
 * this needs experiments_update(). */
#pragma once

#include "ledger/versions.h"

/* The version whose files a rollback or recovery has made live again; any other is itself. It may
 * be NULL. */
struct version *version_save_behind(const struct history *history, struct version *version);
/* The save that was live in its experiment when `version` was saved, or NULL. It may be pruned or
 * incomplete. */
struct version *version_parent(const struct history *history, const struct version *version);
/* The save that is live in this experiment, or NULL. With 0, in that of the newest version. */
struct version *descent_live_save(const struct history *history, uint32_t experiment);

/* Whether it brought a checkpoint of its own, rather than deleting or putting back one. */
static inline bool version_is_save(const struct version *version)
{
    return version->kind == VERSION_SAVE || version->kind == VERSION_ADOPT;
}

/* Whether `latest`, an epoch or a step may mean this version. It may be NULL. */
static inline bool ref_may_mean(const struct version *version)
{
    return version && !version->pruned && !version->incomplete && !version->damaged &&
           !version->hidden;
}
