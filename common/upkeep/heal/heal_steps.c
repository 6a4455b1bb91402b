#include "upkeep/heal/heal_steps.h"

#include "fold/history_access.h"
#include "ledger/descent.h"
#include "ledger/last_good.h"
#include "upkeep/bad_checkpoints.h"

#define STRIDE_MAX (1U << 20)

static size_t depth_of(const struct history *history, const struct version *version)
{
    size_t depth = 0;
    while ((version = version_parent(history, version)))
        depth++;
    return depth;
}

static bool is_beyond(const struct history *history, const struct version *a,
                      const struct version *b)
{
    if (!isnan(a->progress.step) && !isnan(b->progress.step))
        return a->progress.step > b->progress.step;
    if (!isnan(a->progress.epoch) && !isnan(b->progress.epoch))
        return a->progress.epoch > b->progress.epoch;
    return depth_of(history, a) > depth_of(history, b);
}

/* A rollback refuses a version that has lost its optimizer state. */
static const struct version *whole_good_before(const struct history *history,
                                               const struct version *version)
{
    uint32_t experiment = version->experiment;
    do
        version = last_good_of(history, experiment, version->first);
    while (version && version->lacks_optimizer);
    return version;
}

static const struct heal_step *last_step_of(const heal_steps *steps, const char *dir,
                                            const struct history *history, uint32_t experiment)
{
    const struct heal_step *last = NULL;
    VEC_EACH (step, steps) {
        const struct version *target = history_version(history, step->target);
        if (step->bad.dir == dir && target && target->experiment == experiment &&
            history_version(history, step->furthest))
            last = step;
    }
    return last;
}

/* It stays with the version that it began from if history has nothing older. */
static void go_further_back(const struct history *history, const struct heal_step *last,
                            struct heal_step *step)
{
    const struct version *version = history_version(history, last->target);
    if (version->number < step->target && !version->pruned && !version->lacks_optimizer)
        step->target = version->number;
    step->furthest = last->furthest;
    step->stride = MIN(MAX(2 * last->stride, 1), STRIDE_MAX);
    for (uint32_t i = 0; i < step->stride && (version = whole_good_before(history, version)); i++)
        step->target = version->number;
}

/* NULL after a failure, which is worded in `why`. */
static const struct version *open_at_bad_save(struct bad_save bad, struct history **history,
                                              struct buf *why)
{
    if (history_access_open(bad.dir, false, history, why) < 0)
        return NULL;
    int result = bad_checkpoints_update(*history);
    const struct version *version = result < 0 ? NULL : history_version(*history, bad.version);
    if (!version)
        problem_with(why, result < 0 ? result : -ENOENT, "cannot read the history of '%s'",
                     bad.dir);
    return version;
}

int heal_steps_add(heal_steps *steps, struct bad_save bad, struct buf *why)
{
    AUTO_HISTORY struct history *history = NULL;
    const struct version *version = open_at_bad_save(bad, &history, why);
    if (!version)
        return PROBLEM_REFUSED;
    const struct version *good = whole_good_before(history, version);
    if (!good)
        return problem_say(why, "'%s' has no good version from before v%u%s", bad.dir, bad.version,
                           last_good_of(history, version->experiment, version->first)
                               ? " that still has its optimizer state"
                               : "");
    struct heal_step step = {bad, good->number, good->number, 0};
    const struct heal_step *last = last_step_of(steps, bad.dir, history, version->experiment);
    if (last && !is_beyond(history, good, history_version(history, last->furthest)))
        go_further_back(history, last, &step);
    return VEC_PUSH(steps, step) < 0 ? problem_with(why, -ENOMEM, "cannot go on") : 0;
}

static bool leads_to_live_files(const struct history *history, const struct version *version)
{
    const struct version *save = descent_live_save(history, version->experiment);
    while (save && save->first > version->first)
        save = version_parent(history, save);
    return save && save->first == version->first;
}

int heal_step_take(const struct heal_step *step, struct rollback_request *request, struct buf *why)
{
    static char *const NO_PATHS[] = {NULL};
    request->paths = NO_PATHS;
    const struct version *bad = open_at_bad_save(step->bad, &request->own.history, why);
    if (!bad)
        return PROBLEM_REFUSED;
    const struct version *target = history_version(request->own.history, step->target);
    return target && leads_to_live_files(request->own.history, bad)
               ? rollback_request_run(request, target, why)
               : 0;
}
