#include "upkeep/small_saves.h"

#include "store/config.h"
#include "store/file_intake.h"
#include "upkeep/health.h"
#include "upkeep/policy.h"

#define VERSIONS_MAX 16
#define WAITING_BYTES_MAX (16 * MIB)
/* The ledger's lease is held while these are read. */
#define CHECKED_BYTES_MAX (64 * MIB)

struct sizes {
    uint64_t all, largest;
};

static void add_new_files(const struct version *version, struct sizes *sizes)
{
    VEC_EACH (entry, &version->changes) {
        uint64_t size = (*entry)->type == ENTRY_FILE ? (*entry)->stamp.size : 0;
        sizes->all += MIN(size, CHECKED_BYTES_MAX + 1);
        sizes->largest = MAX(sizes->largest, size);
    }
}

int small_saves_check(struct history *history)
{
    uint32_t last = 0;
    for (struct sizes sizes = {0}; last < history_count(history); last++) {
        const struct version *version = history_kept(history, last + 1);
        if (version && version->finite == FINITE_UNKNOWN)
            add_new_files(version, &sizes);
        if (sizes.all > CHECKED_BYTES_MAX)
            break;
    }
    return health_stage_versions(history, last);
}

bool small_saves_may_wait(struct history *history, uint32_t packed)
{
    struct sizes sizes = {0};
    if (!history->store.disk.nfs || history_count(history) - packed >= VERSIONS_MAX)
        return false;
    while (packed < history_count(history)) {
        const struct version *version = history_kept(history, ++packed);
        if (version && version->finite == FINITE_UNKNOWN)
            return false;
        if (version)
            add_new_files(version, &sizes);
    }
    if (sizes.all > WAITING_BYTES_MAX || sizes.largest > INTAKE_COPY_ON_NFS_MAX)
        return false;
    AUTO_POLICY struct policy policy = {0};
    AUTO_CONFIG struct config config = config_load(&history->store);
    return !settings()->remote && !config.parsed.remote && policy_load(history, &policy) == 0 &&
           policy_is_empty(&policy);
}
