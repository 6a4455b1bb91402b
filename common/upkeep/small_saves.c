#include "upkeep/small_saves.h"

#include "store/config.h"
#include "store/file_intake.h"
#include "upkeep/health.h"
#include "upkeep/policy.h"

#define VERSIONS_MAX 16
#define BYTES_MAX (16 * MIB)

/* Adds the size of its new files to `*bytes`. */
static bool is_small(const struct version *version, uint64_t *bytes)
{
    VEC_EACH (entry, &version->changes) {
        uint64_t size = (*entry)->type == ENTRY_FILE ? (*entry)->stamp.size : 0;
        if (size > INTAKE_COPY_ON_NFS_MAX)
            return false;
        *bytes += size;
    }
    return *bytes <= BYTES_MAX;
}

int small_saves_check(struct history *history)
{
    uint32_t last = 0;
    for (uint64_t bytes = 0; last < history_count(history); last++) {
        const struct version *version = history_kept(history, last + 1);
        if (version && version->finite == FINITE_UNKNOWN && !is_small(version, &bytes))
            break;
    }
    return health_stage_versions(history, last);
}

bool small_saves_may_wait(struct history *history, uint32_t packed)
{
    uint64_t bytes = 0;
    if (!history->store.disk.nfs || history_count(history) - packed >= VERSIONS_MAX)
        return false;
    while (packed < history_count(history)) {
        const struct version *version = history_kept(history, ++packed);
        if (version && (version->finite == FINITE_UNKNOWN || !is_small(version, &bytes)))
            return false;
    }
    AUTO_POLICY struct policy policy = {0};
    AUTO_CONFIG struct config config = config_load(&history->store);
    return !settings()->remote && !config.parsed.remote && policy_load(history, &policy) == 0 &&
           policy_is_empty(&policy);
}
