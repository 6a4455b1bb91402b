#include "rollback/recovery.h"

#include "fold/directory_scan.h"
#include "fold/evidence/experiment_index.h"
#include "fold/live_files.h"
#include "ledger/flagged_groups.h"
#include "ledger/record_reading.h"
#include "ledger/refs.h"
#include "rollback/rollback_plan.h"
#include "sys/disk.h"
#include "sys/notice.h"
#include "sys/path.h"
#include "sys/text.h"

#include <math.h>

/* What a killed rollback, or a save without a record, has left in the directory. */
static int clear_strays(struct history *history)
{
    AUTO_DIRECTORY_SCAN struct directory_scan scanned = {0};
    AUTO_LOGS struct logs logs = {0};
    TRY(directory_scan_make(history, false, &scanned));
    TRY(logs_load(history, &logs));
    remove_stray_staged_files(history, &scanned, &logs);
    return 0;
}

int recover_intent(struct history *history)
{
    const struct intent *intent = &history->intent;
    if (!intent->open)
        return 0;
    TRY(experiments_update(history));
    const struct version *target =
        history_version(history, intent->base ? intent->base : intent->source);
    AUTO_PLAN struct plan plan = {intent->kind, intent->target, intent->source, intent->base,
                                  .experiment = target ? target->experiment : 0};
    VEC_EACH (track, &intent->tracks)
        TRY(plan_add(&plan, *track));
    TRY(clear_strays(history));
    int result = plan_apply(history, &plan, NULL);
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

/* 1 or 0. A file that cannot be read just now is an error, and no sign of a change. */
static int is_as_left(struct history *history, const struct track *track)
{
    const struct entry *entry = track_now(track);
    struct entry now = {0};
    int result = live_stamp(history, track->path, &now.stamp);
    if (result == 0 && (!entry || entry->type == ENTRY_FOLDER))
        return !now.stamp.mode || S_ISDIR(now.stamp.mode);
    if (result == 0 && stamp_proves_unchanged(&now.stamp, &entry->stamp))
        return 1;
    if (result == 0)
        result = live_read(history, track->path, &now);
    return error_is_trouble(result) ? result : result == 0 && entry_same_content(&now, entry);
}

static bool is_broken(const struct flagged_group *flagged)
{
    return flagged && flagged->reason.judgement == JUDGED_BROKEN;
}

/* The newest entry before `version` of the series that the breach is in, or NULL. */
static const struct entry *predecessor(struct history *history, const struct flagged_group *flagged,
                                       uint32_t version)
{
    for (uint32_t number = version - 1; number > history->last_wipe; number--) {
        const struct version *before = history_version(history, number);
        for (size_t i = before ? before->changes.count : 0; i-- > 0;) {
            const struct entry *entry = before->changes.items[i];
            if (entry->type != ENTRY_FOLDER &&
                (entry->type != ENTRY_GONE || !flagged->numbered || before->source) &&
                flagged_group_has_role(history, flagged, entry->track))
                return entry;
        }
    }
    return NULL;
}

/* Adds the breach's files. 1 if someone has been at them since the crash. */
static int plan_members(struct history *history, const struct flagged_group *flagged, uint32_t last,
                        struct map *planned, struct plan *plan)
{
    VEC_EACH (track, &flagged->tracks) {
        const struct entry *newest = *VEC_LAST(&(*track)->entries);
        if (map_get(planned, (*track)->path))
            continue;
        TRY(map_put(planned, (*track)->path, *track));
        int as_left = newest->version <= last ? is_as_left(history, *track) : 0;
        TRY(as_left);
        if (!as_left && !newest->minor)
            return 1;
        TRY(as_left ? plan_add(plan, *track) : 0);
    }
    return 0;
}

/* A writer that could no longer log may have saved the rest of its group all the same. */
static int has_got_what_it_lacked(struct history *history, const struct flagged_group *flagged)
{
    const struct version *broken = history_version(history, flagged->last);
    const struct track *track = history_track(history, flagged->reason.lacks);
    const struct entry *entry = track_now(track);
    if (!entry || !entry_is_checkpoint(entry) || entry->flagged == flagged)
        return 0;
    int as_left = is_as_left(history, track);
    TRY(as_left);
    return !as_left || entry->version > flagged->last ||
           (history_version(history, entry->version)->kind == VERSION_ADOPT &&
            entry->stamp.mtime > broken->time);
}

/* The version whose other checkpoints stay, or 0 if the breach's set has none. */
static uint32_t base_of(const struct history *history, const struct flagged_group *flagged)
{
    for (uint32_t number = flagged->first; number <= flagged->last; number++) {
        const struct version *version = history_version(history, number);
        for (size_t i = 0; version && version->last == flagged->last && i < version->changes.count;
             i++) {
            const struct entry *entry = version->changes.items[i];
            if (entry_is_checkpoint(entry) && entry->flagged != flagged && !entry->next)
                return flagged->last;
        }
    }
    return 0;
}

int recovery_plan(struct history *history, const struct flagged_group *flagged, struct plan *plan)
{
    AUTO_MAP struct map planned = {0};
    AUTO_VEC VEC(const struct flagged_group *) chain = {0};
    TRY(experiments_update(history));
    /* Saves that broke one after another go back together. */
    const struct entry *before = NULL;
    for (const struct flagged_group *link = flagged; is_broken(link);
         link = before && before->flagged != link ? before->flagged : NULL) {
        TRY(VEC_PUSH(&chain, link));
        before = predecessor(history, flagged, link->first);
    }
    uint32_t first = (*VEC_LAST(&chain))->first,
             experiment = history_version(history, flagged->last)->experiment;
    const struct version *source = before ? history_version(history, before->version) : NULL;
    const struct version *whole = experiment_last_complete(history, experiment, first);
    source = source ? history_version(history, source->last) : flagged->numbered ? whole : NULL;
    *plan = (struct plan){VERSION_RECOVERY, first - 1, source ? source->number : 0,
                          base_of(history, flagged), .experiment = experiment};
    VEC_EACH (link, &chain) {
        int changed = plan_members(history, *link, flagged->last, &planned, plan);
        if (changed)
            return changed < 0 ? changed : RECOVERY_TOO_LATE;
    }
    plan_sort(plan);
    int got = has_got_what_it_lacked(history, flagged);
    return got > 0 ? RECOVERY_TOO_LATE : got;
}

static void describe(struct buf *out, const struct version *version)
{
    buf_printf(out, "v%u", version->number);
    if (!isnan(version->progress.epoch) || !isnan(version->progress.step)) {
        bool by_epoch = isnan(version->progress.step) ||
                        version->progress.epoch == floor(version->progress.epoch);
        buf_printf(out, " (%s %s)", by_epoch ? "epoch" : "step",
                   ref_number(by_epoch ? version->progress.epoch : version->progress.step).text);
    }
}

static void put_command(struct buf *out, const struct history *history, uint32_t version)
{
    buf_puts(out, "ckptsafe -C ");
    text_quote(out, history->store.dir_path);
    buf_printf(out, " rollback v%u", version);
}

static void put_finding(struct buf *out, const struct history *history,
                        const struct flagged_group *flagged)
{
    buf_printf(out, "the last save in '%s', ", history->store.dir_path);
    describe(out, history_version(history, flagged->last));
    buf_puts(out, is_broken(flagged) ? ", is incomplete: " : ", may be incomplete: ");
    reason_put(out, &flagged->reason);
}

static void put_changes(struct buf *out, const struct history *history, const struct plan *plan)
{
    const struct step *named = plan->steps.items;
    VEC_EACH (step, &plan->steps)
        named = (named->to ? named->to : named->from)->minor ? step : named;
    buf_printf(out, ". %s '%s'", named->to ? "Put back" : "Took away", named->track->path);
    if (plan->steps.count > 1)
        buf_printf(out, " and changed %zu more", plan->steps.count - 1);
    if (plan->source) {
        buf_puts(out, ", back to ");
        describe(out, history_version(history, plan->source));
    }
    buf_puts(out, "; to undo that: ");
    put_command(out, history, plan->before);
}

static int leave_alone(struct history *history, const struct flagged_group *flagged,
                       const char *why)
{
    AUTO_BUF struct buf experiment = {0};
    const struct version *whole = experiment_last_complete(
        history, history_version(history, flagged->last)->experiment, flagged->first);
    put_finding(&experiment, history, flagged);
    buf_printf(&experiment, ". Its files stay as they are%s%s", why ? ": " : "", why ? why : "");
    if (whole && !whole->pruned && !why) {
        buf_puts(&experiment, "; to go back: ");
        put_command(&experiment, history, whole->number);
    }
    notice(NOTICE_WARNING, "%s", buf_text(&experiment));
    TRY(stage_settled(history, flagged));
    return history_commit(history);
}

/* Returns whether it had a broken group to deal with. */
static int mend(struct history *history, const struct flagged_group *flagged,
                const struct pace *pace)
{
    TRY(experiments_update(history));
    if (!is_broken(flagged))
        return leave_alone(history, flagged, NULL);
    AUTO_PLAN struct plan plan = {0};
    int result = recovery_plan(history, flagged, &plan);
    if (result == 0 && plan.steps.count)
        result = plan_apply(history, &plan, pace);
    if (plan.after) {
        AUTO_BUF struct buf experiment = {0};
        put_finding(&experiment, history, flagged);
        put_changes(&experiment, history, &plan);
        notice(NOTICE_WARNING, "%s", buf_text(&experiment));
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

bool recovery_must_wait(const struct history *history, const struct flagged_group *flagged,
                        const struct fold *fold)
{
    const struct version *broken = history_version(history, flagged->last);
    VEC_EACH (writer, &fold->alive)
        if (!flagged->orphaned && broken->run && str_equal(writer->run, broken->run))
            return true;
    return false;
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
    int done = recover_intent(history), result;
    TRY(done);
    TRY(fold_locked(history, &fold));
    for (size_t i = history->flagged_groups.count; i > 0;
         i = MIN(i - 1, history->flagged_groups.count)) {
        const struct flagged_group *flagged = history->flagged_groups.items[i - 1];
        if (recovery_must_wait(history, flagged, &fold))
            continue;
        TRY(result = mend(history, flagged, recovery->pace));
        recovery->spread = result && flagged->spread ? flagged->last : recovery->spread;
        done += result;
    }
    bool rescued = false;
    while (history->rescues.count) {
        TRY(result = rescue(history, history->rescues.items[0]));
        rescued |= result;
    }
    fold.scan = SCAN_PRESENT;
    TRY(rescued ? fold_locked(history, &fold) : recovery->patient ? 0 : clear_strays(history));
    return done + rescued;
}

int history_recover(struct history *history, struct recovery *recovery)
{
    TRY(history_lock(history, true));
    int result = recover_locked(history, recovery);
    history_unlock(history);
    return result;
}
