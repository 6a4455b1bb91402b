#include "ledger/descent.h"

struct version *version_save_behind(const struct history *history, struct version *version)
{
    while (version && version->source && !version->base)
        version = history_version(history, version->source);
    return version;
}

static struct version *live_before(const struct history *history, const struct version *version)
{
    for (uint32_t number = version->first - 1; number; number--) {
        struct version *before = history_version(history, number);
        if (before && (before->experiment == version->experiment || !before->experiment ||
                       !version->experiment))
            return version_save_behind(history, before);
    }
    return NULL;
}

/* A recovery that took a first checkpoint away has left nothing to go back to. */
static struct version *nearest_save(const struct history *history, struct version *version)
{
    while (version && (version->kind == VERSION_DELETE ||
                       (version->kind == VERSION_RECOVERY && !version->source)))
        version = live_before(history, version);
    return version;
}

struct version *version_parent(const struct history *history, const struct version *version)
{
    return nearest_save(history, live_before(history, version));
}

struct version *descent_live_save(const struct history *history, uint32_t experiment)
{
    for (uint32_t number = history_count(history); number; number--) {
        struct version *version = history_version(history, number);
        if (version && (experiment ? version->experiment == experiment : !version->hidden))
            return nearest_save(history, version_save_behind(history, version));
    }
    return NULL;
}
