#include "rollback/recovery.h"

#include "fold/directory_scan.h"
#include "fold/evidence/experiment_index.h"
#include "fold/live_files.h"
#include "fold/liveness.h"
#include "ledger/record_writing.h"
#include "rollback/recovery_messages.h"
#include "rollback/recovery_plan.h"
#include "rollback/rollback.h"
#include "sys/notice.h"
#include "sys/path.h"

/* What a killed rollback, or a save without a record, has left in the directory. */
static int remove_strays(struct history *history)
{
    AUTO_DIRECTORY_SCAN struct directory_scan scanned = {0};
    AUTO_LOGS struct logs logs = {0};
    TRY(directory_scan_make(history, false, &scanned));
    TRY(logs_load(history, &logs));
    remove_stray_staged_files(history, &scanned, &logs);
    return 0;
}

int recovery_finish_intent(struct history *history)
{
    const struct intent *intent = &history->intent;
    if (!intent->open)
        return 0;
    TRY(experiments_update(history));
    const struct version *target =
        history_version(history, intent->base ? intent->base : intent->source);
    AUTO_ROLLBACK_PLAN struct rollback_plan plan = {intent->kind, intent->target, intent->source,
                                                    intent->base,
                                                    .experiment = target ? target->experiment : 0};
    VEC_EACH (track, &intent->tracks)
        TRY(rollback_plan_add(&plan, *track));
    TRY(remove_strays(history));
    int result = rollback_apply(history, &plan, NULL);
    if (result == 0)
        notice(NOTICE_WARNING, "'%s': finished the %s to v%u that was cut short",
               history->store.dir_path, VERSION_KINDS[plan.kind], plan.source);
    if ((result != -EBADMSG && result != -ENOTDIR && result != -EISDIR) || history->stale)
        return result < 0 ? result : 1;
    notice(NOTICE_WARNING,
           "'%s': the %s to v%u was cut short and is given up, so its files may be mixed: '%s' %s",
           history->store.dir_path, VERSION_KINDS[plan.kind], plan.source,
           plan.failed_path ? plan.failed_path : "",
           result == -EBADMSG ? "is damaged in history" : "has changed since");
    TRY(stage_intent(history, &(struct intent){0}));
    TRY(rollback_keep_live(history, plan.experiment));
    TRY(history_commit(history));
    return 1;
}

static int leave_alone(struct history *history, const struct flagged_group *flagged,
                       const char *why)
{
    recovery_tell_left_alone(history, flagged, why);
    TRY(stage_settled(history, flagged));
    return history_commit(history);
}

/* Returns whether it had a broken group to deal with. */
static int recover_group(struct history *history, const struct flagged_group *flagged,
                         const struct pace *pace)
{
    TRY(experiments_update(history));
    if (!flagged_group_is_broken(flagged))
        return leave_alone(history, flagged, NULL);
    AUTO_ROLLBACK_PLAN struct rollback_plan plan = {0};
    int result = recovery_plan_make(history, flagged, &plan);
    if (result == 0 && plan.steps.count)
        result = rollback_apply(history, &plan, pace);
    if (plan.after) {
        recovery_tell_put_back(history, flagged, &plan);
        return result < 0 ? result : 1;
    }
    if (history->intent.open || history->stale || (result < 0 && result != -EBADMSG))
        return result;
    TRY(leave_alone(history, flagged,
                    result == RECOVERY_TOO_LATE ? "they have been changed since"
                    : result                    ? "the version before it is damaged or pruned"
                                                : "they replaced nothing"));
    return 1;
}

/* A file that a dead writer had written whole gets its name, unless that would revive a step folder
 * that recovery has just taken away. */
static int rescue(struct history *history, struct rescue rescue)
{
    AUTO_CLOSE int aside = dir_open_at(history->store.root, FOLDER_ASIDE);
    AUTO_CLOSE int folder = path_open_folder(history->store.dir, rescue.path, false);
    AUTO_CLOSE int fd = file_open_regular(aside, rescue.aside, NULL);
    bool named = fd >= 0 && folder >= 0 && file_sync(fd) == 0 &&
                 file_rename_new(aside, rescue.aside, folder, path_base(rescue.path)) == 0;
    if (named) {
        TRY(live_sync_name(history, rescue.path));
        notice(NOTICE_WARNING, "'%s' in '%s' was whole when its writer died, and now has its name",
               rescue.path, history->store.dir_path);
    }
    TRY(stage_rescue(history, rescue.path, NULL));
    TRY(history_commit(history));
    return named;
}

static int recover_locked(struct history *history, struct recovery *recovery)
{
    AUTO_FOLD struct fold fold = {
        .patient = recovery->patient, .decide = true, .failed_root = recovery->failed_root};
    int done = recovery_finish_intent(history), result;
    TRY(done);
    TRY(fold_locked(history, &fold));
    recovery->undrained = fold.undrained;
    for (size_t i = history->flagged_groups.count; i > 0;
         i = MIN(i - 1, history->flagged_groups.count)) {
        const struct flagged_group *flagged = history->flagged_groups.items[i - 1];
        if (recovery_must_wait(history, flagged, &fold))
            continue;
        TRY(result = recover_group(history, flagged, recovery->pace));
        recovery->spread = result && flagged->spread ? flagged->last : recovery->spread;
        done += result;
    }
    bool rescued = false;
    while (history->rescues.count) {
        TRY(result = rescue(history, history->rescues.items[0]));
        rescued |= result;
    }
    fold.scan = SCAN_PRESENT;
    if (rescued)
        TRY(fold_locked(history, &fold));
    else if (!recovery->patient)
        TRY(remove_strays(history));
    return done + rescued;
}

int recovery_run(struct history *history, struct recovery *recovery)
{
    TRY(liveness_lock_and_watch(history));
    int result = recover_locked(history, recovery);
    history_unlock(history);
    return result;
}
