#include "rollback/recovery_plan.h"

#include "fold/evidence/experiment_index.h"
#include "fold/live_files.h"
#include "ledger/flagged_groups.h"
#include "sys/disk.h"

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

/* The newest entry before `version` of the group's series, or NULL. */
static const struct entry *predecessor(struct history *history, const struct flagged_group *flagged,
                                       uint32_t version)
{
    for (uint32_t number = version - 1; number > history->last_wipe; number--) {
        const struct version *before = history_version(history, number);
        for (size_t i = before ? before->changes.count : 0; i-- > 0;) {
            const struct entry *entry = before->changes.items[i];
            /* All that a broken one has left may be its folder, or what it deleted. */
            bool counts = flagged_group_is_broken(entry->flagged) ||
                          (entry->type != ENTRY_FOLDER &&
                           (entry->type != ENTRY_GONE || !flagged->numbered || before->source));
            if (counts && flagged_group_has_role(history, flagged, entry->track))
                return entry;
        }
    }
    return NULL;
}

/* Adds the group's files. 1 if someone has been at them since the crash. */
static int plan_members(struct history *history, const struct flagged_group *flagged, uint32_t last,
                        struct map *planned, struct rollback_plan *plan)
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
        if (as_left)
            TRY(rollback_plan_add(plan, *track));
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

/* The version whose other checkpoints stay, or 0 if the group's set has none. */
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

/* There is a later checkpoint to resume from, so nothing needs to return. */
static int plan_removal(struct history *history, const struct flagged_group *flagged,
                        const struct version *whole, struct rollback_plan *plan)
{
    *plan = (struct rollback_plan){VERSION_RECOVERY, flagged->first - 1, whole->number,
                                   .experiment = whole->experiment};
    AUTO_MAP struct map planned = {0};
    VEC_EACH (track, &flagged->tracks)
        if (!track_now(*track))
            TRY(map_put(&planned, (*track)->path, *track));
    int changed = plan_members(history, flagged, flagged->last, &planned, plan);
    rollback_plan_sort(plan);
    return changed > 0 ? RECOVERY_TOO_LATE : changed;
}

int recovery_plan_make(struct history *history, const struct flagged_group *flagged,
                       struct rollback_plan *plan)
{
    AUTO_MAP struct map planned = {0};
    AUTO_VEC VEC(const struct flagged_group *) chain = {0};
    TRY(experiments_update(history));
    uint32_t experiment = history_version(history, flagged->last)->experiment;
    const struct version *newest = experiment_last_complete(history, experiment, UINT32_MAX);
    if (flagged->outlived && newest && newest->number > flagged->last)
        return plan_removal(history, flagged, newest, plan);
    /* Saves that broke one after another go back together. */
    const struct entry *before = NULL;
    const struct flagged_group *earlier = flagged;
    do {
        TRY(VEC_PUSH(&chain, earlier));
        before = predecessor(history, flagged, earlier->first);
        earlier = before && before->flagged != earlier ? before->flagged : NULL;
    } while (flagged_group_is_broken(earlier));
    uint32_t first = (*VEC_LAST(&chain))->first;
    const struct version *source = before ? history_version(history, before->version) : NULL;
    const struct version *whole = experiment_last_complete(history, experiment, first);
    source = source ? history_version(history, source->last) : flagged->numbered ? whole : NULL;
    *plan = (struct rollback_plan){VERSION_RECOVERY, first - 1, source ? source->number : 0,
                                   base_of(history, flagged), .experiment = experiment};
    VEC_EACH (link, &chain) {
        int changed = plan_members(history, *link, flagged->last, &planned, plan);
        if (changed)
            return changed < 0 ? changed : RECOVERY_TOO_LATE;
    }
    rollback_plan_sort(plan);
    int got = has_got_what_it_lacked(history, flagged);
    return got > 0 ? RECOVERY_TOO_LATE : got;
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
