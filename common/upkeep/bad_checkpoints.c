#include "upkeep/bad_checkpoints.h"

#include "fold/evidence/experiment_index.h"
#include "ledger/descent.h"
#include "objects/progress_meter.h"
#include "store/keeper_notices.h"
#include "sys/notice.h"
#include "upkeep/health.h"

int bad_checkpoints_update(struct history *history)
{
    TRY(experiments_update(history));
    return spikes_update(history);
}

int bad_checkpoints_judge(struct history *history, const struct pace *pace)
{
    TRY(health_check_versions(history, pace));
    return bad_checkpoints_update(history);
}

int bad_checkpoints_judge_in_view(struct history *history)
{
    bool unjudged = false;
    VEC_EACH (version, &history->versions)
        unjudged |= *version && !(*version)->pruned && (*version)->finite == FINITE_UNKNOWN;
    if (!unjudged)
        return bad_checkpoints_update(history);
    AUTO_METER struct meter meter;
    return bad_checkpoints_judge(history, meter_start(&meter, "checking for NaNs", 0));
}

const struct version *bad_checkpoints_live_at(const struct history *history,
                                              const struct version *version)
{
    if (!version || version->followed || !version->experiment)
        return NULL;
    const struct version *save = descent_live_save(history, version->experiment);
    while (save && save->finite == FINITE_UNKNOWN)
        save = version_parent(history, save);
    return save;
}

void bad_checkpoint_put(struct buf *out, const struct history *history,
                        const struct version *version)
{
    version_trouble_put(out, version);
    buf_puts(out, ". ");
    last_good_put_cure(out, history, version->experiment);
}

/* A notice about a version begins with its name, here and in health.h. */
static void note_version_named(const char *text, int64_t time, void *named)
{
    (void)time;
    const char *rest = text + 1;
    uint32_t number = *text == 'v' ? (uint32_t)record_digits(&rest, 10) : 0;
    if (number && str_starts(rest, " in '"))
        (void)VEC_PUSH((version_numbers *)named, number);
}

/* For it, or for one of the bad versions that lead up to it. */
static bool was_posted(const struct history *history, const struct version *version)
{
    AUTO_VEC version_numbers named = {0};
    keeper_notices_read(&history->store, &(uint64_t){0}, note_version_named, &named);
    for (; version_is_suspect(version); version = version_parent(history, version))
        VEC_EACH (number, &named)
            if (version->first <= *number && *number <= version->number)
                return true;
    return false;
}

void bad_checkpoints_post(struct history *history, uint32_t known)
{
    if (bad_checkpoints_update(history) < 0)
        return;
    for (uint32_t number = known + 1; number <= history_count(history); number++) {
        const struct version *live =
            bad_checkpoints_live_at(history, history_version(history, number));
        AUTO_BUF struct buf text = {0};
        if (!live || live->number <= known || !version_went_bad(live) || was_posted(history, live))
            continue;
        bad_checkpoint_put(&text, history, live);
        notice(NOTICE_WARNING, "v%u in '%s' %s", live->number, history->store.dir_path,
               buf_text(&text));
    }
}
