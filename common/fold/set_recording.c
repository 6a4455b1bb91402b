#include "fold/set_recording.h"

#include "fold/evidence/acts.h"
#include "fold/evidence/labels.h"
#include "fold/new_version.h"
#include "ledger/record_writing.h"

#define READINGS_KEPT 16

struct recording {
    struct history *history;
    struct job *job;
    struct act *acts;
    size_t count;
    uint32_t last; /* the set's last version, or 0 */
};

/* A bare-numbered step folder is not logged when it is made, so its first file stands for it. */
static bool changed_a_name(const struct act *act)
{
    return act->kind != ACT_FAILED || (act->flags & EVENT_SPOILED) || act->opens_folder;
}

static void find_unlogged_folders(const struct recording *recording)
{
    for (struct act *act = recording->acts; act < recording->acts + recording->count; act++) {
        bool possible = act->kind == ACT_FAILED && act->name.step_folder &&
                        group_is_broken(act->group) && act->group->earlier &&
                        recording->job->set.ending.kind >= ENDING_STOPPED;
        AUTO_FREE char *folder = possible ? strndup(act->path, act->name.step_folder) : NULL;
        act->opens_folder = folder && !track_now(history_track(recording->history, folder));
    }
}

/* A sidecar that comes after its checkpoint has been shown is worth a version if a resume needs it.
 */
static bool is_worth_version(const struct recording *recording, const struct act *act)
{
    return act_is_checkpoint(act) ||
           (recording->last && recording->job->set.state == SET_ENDED &&
            (act->holds.points || keys_compare(&act->holds, &act->holds) ||
             group_is_broken(act->group)));
}

static int stage_readings(struct recording *recording)
{
    size_t count = 0;
    int64_t end = INT64_MIN;
    for (size_t i = 0; i < recording->count; i++)
        end = MAX(end, recording->acts[i].ended);
    VEC_EACH (logged, &recording->job->run->inert) {
        const struct event *event = &(*logged)->event;
        if ((event->flags & EVENT_IN_PLACE) && event->began > end) /* see joint_saves.h */
            continue;
        if (!(*logged)->taken && event->kind == EVENT_READ && count++ < READINGS_KEPT)
            TRY(stage_reading(recording->history, &(struct reading){event->path, recording->last}));
        logged_take(*logged);
    }
    return 0;
}

/* Validation takes a while, so its scores often come after their checkpoint has been shown. */
static int add_late_metrics(struct history *history, const struct version *version,
                            struct act *const *late, size_t count)
{
    AUTO_VEC changes list = {0};
    for (size_t i = 0; i < count; i++) {
        const struct event *event = &logged_of(late[i])->event;
        struct entry entry = {
            .type = ENTRY_FILE, .minor = true, .stamp = event->after, .hash = event->hash};
        if (late[i]->kind == ACT_SAVED && (event->flags & EVENT_HASHED))
            TRY(VEC_PUSH(&list, (struct change){event->path, entry}));
    }
    return label_metrics(history, version->number, &list, false, &version->metrics);
}

/* A save that failed stays in its log until its set is judged. */
static int make_version(struct recording *recording, const struct logs *logs)
{
    const struct set *set = &recording->job->set;
    const struct version *before = history_version(recording->history, recording->last);
    struct version draft = {.resting = set->state == SET_RESTING,
                            .wanting = set->state == SET_RESTING && set->wanting,
                            .progress = before ? before->progress : NO_PROGRESS,
                            .metrics = before ? before->metrics : (metrics){0}};
    AUTO_VEC VEC(struct act *) fresh = {0};
    bool worth = false;
    for (struct act *act = recording->acts; act < recording->acts + recording->count; act++) {
        draft.incomplete |= group_is_broken(act->group) && changed_a_name(act);
        if (act->version || (draft.resting && act->kind == ACT_FAILED))
            continue;
        TRY(VEC_PUSH(&fresh, act));
        worth |= is_worth_version(recording, act);
    }
    if (worth)
        TRY(version_make_from_acts(recording->history, logs, fresh.items, fresh.count, &draft));
    else if (before)
        TRY(add_late_metrics(recording->history, before, fresh.items, fresh.count));
    for (size_t i = 0; (worth || !draft.resting) && i < fresh.count; i++) {
        const struct act *act = fresh.items[i];
        if (act->kind == ACT_FAILED)
            TRY(stage_failure(
                recording->history,
                &(struct failure){recording->job->run->name, act->path, act_summary_of(act)}));
        logged_take(logged_of(act));
    }
    if (!draft.number)
        return 0;
    recording->last = draft.number;
    for (size_t i = 0; draft.resting && i < fresh.count; i++)
        fresh.items[i]->version = draft.number;
    return stage_readings(recording);
}

/* A version that was shown early is incomplete if the rest of one of its groups came after it. */
static bool went_on_after(const struct recording *recording, const struct act *act)
{
    for (const struct act *later = act + 1;
         act->kind == ACT_SAVED && act_is_major(act) && later < recording->acts + recording->count;
         later++)
        if (later->version != act->version && later->kind == ACT_SAVED &&
            later->group == act->group && act_is_major(later))
            return true;
    return false;
}

static int close_resting(const struct recording *recording)
{
    bool any_broken = false;
    const struct act *end = recording->acts + recording->count;
    for (const struct act *act = recording->acts; act < end; act++)
        any_broken |= group_is_broken(act->group) && changed_a_name(act);
    for (const struct act *act = recording->acts, *next; act < end && act->version; act = next) {
        bool is_last = act->version == recording->last, incomplete = is_last && any_broken;
        for (next = act; next < end && next->version == act->version; next++)
            incomplete = incomplete || group_is_broken(next->group) ||
                         (!is_last && went_on_after(recording, next));
        TRY(stage_judged(recording->history, act->version, recording->last, incomplete,
                         incomplete || !is_last || recording->job->set.last));
    }
    return 0;
}

static int add_once(strings *paths, struct map *added, const char *path, size_t length)
{
    AUTO_FREE char *copy = strndup(path, length);
    if (copy && map_get(added, copy))
        return 0;
    if (!copy)
        return -ENOMEM;
    TRY(strings_add(paths, copy));
    return map_put(added, *VEC_LAST(paths), paths);
}

/* A file's step folder, and those inside that, go back with it. */
static int add_path(strings *paths, struct map *added, const struct act *act, bool with_folders)
{
    TRY(add_once(paths, added, act->path, strlen(act->path)));
    for (const char *slash = act->path + act->name.step_folder;
         with_folders && act->name.step_folder && (slash = strchr(slash, '/')); slash++)
        TRY(add_once(paths, added, act->path, slash - act->path));
    return 0;
}

static int record_group(const struct recording *recording, const struct group *group)
{
    AUTO_STRINGS strings paths = {0};
    AUTO_MAP struct map added = {0};
    struct flagged_group flagged = {.last = recording->last,
                                    .reason = group->reason,
                                    .orphaned = true,
                                    .spread = group->spread};
    bool broken = group_is_broken(group);
    for (int minor = 0; minor < 2; minor++)
        for (struct act *act = recording->acts; act < recording->acts + recording->count; act++) {
            if (act->group != group || !changed_a_name(act) || act_is_major(act) == minor)
                continue;
            TRY(add_path(&paths, &added, act, broken && act->kind != ACT_DELETED));
            flagged.orphaned &= recording->job->facts.writers[act->writer].state != WRITER_ALIVE;
            flagged.torn |= (act->flags & EVENT_SPOILED) && (act->flags & EVENT_LOST);
            flagged.numbered |= act_is_numbered(act);
            flagged.experiment_folder = act->name.experiment_folder
                                            ? act->name.experiment_folder + 1
                                            : flagged.experiment_folder;
        }
    return paths.count ? stage_flagged_group(recording->history, &flagged, &paths) : 0;
}

int job_record_set(struct history *history, const struct logs *logs, struct job *job)
{
    const struct set *set = &job->set;
    struct recording recording = {history, job, job->facts.acts, set_gather_acts(&job->facts, set),
                                  0};
    for (size_t i = 0; i < recording.count; i++)
        recording.last = MAX(recording.last, recording.acts[i].version);
    find_unlogged_folders(&recording);
    TRY(make_version(&recording, logs));
    if (set->state == SET_ENDED)
        TRY(close_resting(&recording));
    /* A doubt is worth a word only where a resume will meet it. */
    enum judgement least = set->state == SET_ENDED && set->last ? JUDGED_DOUBTFUL : JUDGED_BROKEN;
    VEC_EACH (group, &set->groups.all)
        if (recording.last && (*group)->reason.judgement >= least)
            TRY(record_group(&recording, *group));
    job->first += set->state == SET_ENDED ? recording.count : 0;
    return 0;
}
