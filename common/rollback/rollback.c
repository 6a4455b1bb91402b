#include "rollback/rollback.h"

#include "fold/evidence/experiment_index.h"
#include "fold/live_files.h"
#include "ledger/record_writing.h"
#include "rollback/extraction.h"
#include "rollback/leftovers.h"
#include "rollback/markers.h"
#include "store/folder_names.h"
#include "store/names.h"
#include "sys/clock.h"
#include "sys/disk.h"
#include "sys/notice.h"
#include "sys/path.h"

#include <stdio.h>

struct applying {
    struct history *history;
    struct rollback_plan *plan;
    struct extraction *extraction;
    bool *staged; /* for each step: it has a file waiting in the directory's top */
};

static struct store_name staged_name(const struct applying *applying, const struct step *step)
{
    return extraction_name(applying->extraction, step - applying->plan->steps.items);
}

static bool is_folder(const struct entry *entry)
{
    return entry && entry->type == ENTRY_FOLDER;
}

/* On a full disk, a loose copy that nothing else shares can become the live file. */
static int link_loose(struct history *history, const struct entry *entry, const char *name)
{
    AUTO_STRINGS strings names = {0};
    AUTO_CLOSE int loose = dir_open_at(history->store.root, FOLDER_LOOSE);
    TRY(dir_list_at(loose, ".", &names));
    VEC_EACH (copy, &names) {
        struct stat status;
        struct hash hash;
        uint64_t size;
        AUTO_CLOSE int fd = str_starts(*copy, hash_text(entry->hash).text)
                                ? file_open_regular(loose, *copy, &status)
                                : -1;
        if (fd >= 0 && status.st_nlink == 1 && hash_file(fd, &hash, &size) == 0 &&
            hash_equal(hash, entry->hash) && linkat(loose, *copy, history->store.dir, name, 0) == 0)
            return entry_set_attributes(entry, fd);
    }
    return -ENOSPC;
}

/* Whether the live path is as history last knew it (0), or already as it is to be (1). */
static int step_is_done(struct history *history, const struct step *step)
{
    struct entry now = {0};
    TRY(live_stamp(history, step->track->path, &now.stamp));
    bool as_before = !step->from ? !now.stamp.mode || S_ISDIR(now.stamp.mode)
                     : is_folder(step->from)
                         ? S_ISDIR(now.stamp.mode) || !now.stamp.mode
                         : stamp_proves_unchanged(&now.stamp, &step->from->stamp);
    if (as_before)
        return entry_same_content(step->from, step->to) && now.stamp.mode;
    TRY(live_read(history, step->track->path, &now));
    if (entry_same_content(now.type == ENTRY_GONE ? NULL : &now, step->to))
        return 1;
    return now.type == ENTRY_GONE || entry_same_content(&now, step->from) ? 0 : -ESTALE;
}

/* A symlink or a file where a folder should be would lead elsewhere, or stop us half-way. */
static int check_path_is_clear(const struct applying *applying, const struct step *step)
{
    const char *path = step->track->path;
    for (const char *slash = path; step->to && (slash = strchr(slash, '/')); slash++) {
        AUTO_FREE char *above = strndup(path, slash - path);
        struct stamp stamp;
        if (!above)
            return -ENOMEM;
        TRY(live_stamp(applying->history, above, &stamp));
        const struct track *track = history_track(applying->history, above);
        const struct entry *wanted = track_at(track, applying->plan->target);
        if ((wanted && !is_folder(wanted)) ||
            (stamp.mode && !S_ISDIR(stamp.mode) && !(wanted && track_now(track))))
            return -ENOTDIR;
    }
    AUTO_CLOSE int folder = path_open_folder(applying->history->store.dir, path, false);
    struct stamp stamp;
    if (folder >= 0 && step->to && !is_folder(step->to) && !step->from &&
        stamp_at(folder, path_base(path), &stamp) == 0 && S_ISDIR(stamp.mode))
        return -EISDIR;
    return folder < 0 ? 0 : sys_result(faccessat(folder, ".", W_OK, AT_EACCESS));
}

static int extract_files(struct applying *applying, const struct pace *pace)
{
    struct history *history = applying->history;
    VEC_EACH (step, &applying->plan->steps) {
        applying->plan->failed_path = step->track->path;
        TRY(check_path_is_clear(applying, step));
        int done = step_is_done(history, step);
        TRY(done);
        if (done || !step->to || is_folder(step->to))
            continue;
        size_t index = step - applying->plan->steps.items;
        int result = extraction_add(applying->extraction, index, step->to, pace);
        applying->plan->failed_path = applying->extraction->failed_path;
        if (error_is_no_room(result))
            result = link_loose(history, step->to, staged_name(applying, step).text);
        TRY(result);
        applying->staged[index] = true;
    }
    int result = extraction_sync(applying->extraction);
    applying->plan->failed_path = result < 0 ? applying->extraction->failed_path : NULL;
    return result;
}

static int remove_folder(struct history *history, int parent, const char *path)
{
    const char *name = path_base(path);
    if (unlinkat(parent, name, AT_REMOVEDIR) == 0 || (errno != ENOTEMPTY && errno != EEXIST))
        return 0;
    enum folder_class class =
        (name == path ? stored_folder_classify : folder_classify)(name, strlen(name));
    return class < FOLDER_STEP ? 0 : leftovers_put(&history->store, parent, path);
}

static int make_folder(struct history *history, int parent, const char *path)
{
    if (leftovers_bring_back(&history->store, parent, path))
        return 0;
    return mkdirat(parent, path_base(path), 0777) == 0 || errno == EEXIST ? 0 : last_error();
}

/* Where the name cannot be replaced, the bytes are. */
static int copy_into_place(int top, const char *staged, int folder, const struct step *step)
{
    AUTO_CLOSE int from = file_open_regular(top, staged, NULL);
    TRY(from);
    AUTO_CLOSE int to = file_open_at(folder, path_base(step->track->path),
                                     O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600);
    TRY(to);
    TRY(file_copy(from, to));
    TRY(entry_set_attributes(step->to, to));
    return file_sync(to);
}

static int put_in_place(struct applying *applying, const struct step *step)
{
    struct history *history = applying->history;
    const char *name = path_base(step->track->path);
    AUTO_CLOSE int folder = path_open_folder(history->store.dir, step->track->path, true);
    TRY(folder);
    if (is_folder(step->to))
        return make_folder(history, folder, step->track->path);
    if (!applying->staged[step - applying->plan->steps.items]) {
        AUTO_CLOSE int fd = file_open_regular(folder, name, NULL);
        return fd < 0 ? 0 : entry_set_attributes(step->to, fd);
    }
    struct store_name staged = staged_name(applying, step);
    int result = sys_result(renameat(history->store.dir, staged.text, folder, name));
    return error_is_no_rename(result)
               ? copy_into_place(history->store.dir, staged.text, folder, step)
               : result;
}

static int remove_name(struct applying *applying, const struct step *step)
{
    const char *path = step->track->path;
    AUTO_CLOSE int folder = path_open_folder(applying->history->store.dir, path, false);
    struct stamp stamp;
    if (folder < 0 || stamp_at(folder, path_base(path), &stamp) < 0 || !stamp.mode ||
        S_ISDIR(stamp.mode) != is_folder(step->from))
        return 0;
    return is_folder(step->from) ? remove_folder(applying->history, folder, path)
                                 : sys_result(unlinkat(folder, path_base(path), 0));
}

static bool changes_kind(const struct step *step)
{
    return step->from && step->to && is_folder(step->from) != is_folder(step->to);
}

static bool makes_way(const struct rollback_plan *plan, const struct step *step)
{
    for (const struct step *above = step; above-- > plan->steps.items;)
        if (changes_kind(above) && path_below(above->track->path, step->track->path))
            return !step->to;
    return changes_kind(step);
}

/* The old files come back before the new ones go, so that there is always a checkpoint. */
static int change_names(struct applying *applying)
{
    struct rollback_plan *plan = applying->plan;
    struct step *first = plan->steps.items, *end = first + plan->steps.count;
    bool any_changes_kind = false;
    VEC_EACH (step, &plan->steps)
        any_changes_kind |= changes_kind(step);
    for (struct step *step = end; any_changes_kind && step-- > first;)
        if (makes_way(plan, step))
            TRY(remove_name(applying, step));
    VEC_EACH (step, &plan->steps) {
        plan->failed_path = step->track->path;
        if (step->to)
            TRY(put_in_place(applying, step));
    }
    for (struct step *step = end; step-- > first;) {
        plan->failed_path = step->track->path;
        if (!step->to)
            TRY(remove_name(applying, step));
    }
    plan->failed_path = NULL;
    markers_clear(applying->history, plan);
    return 0;
}

/* Gives each folder that was touched its mtime back, and makes it durable. */
static int finish_folders(struct applying *applying)
{
    struct history *history = applying->history;
    AUTO_MAP struct map done = {0};
    AUTO_ARENA struct arena paths = {0};
    VEC_EACH (step, &applying->plan->steps) {
        const char *path = step->track->path;
        for (size_t length = strlen(path); length; length--) {
            if (path[length] ? path[length] != '/' : !is_folder(step->to))
                continue;
            char *above = arena_prefix(&paths, path, length);
            if (!above)
                return -ENOMEM;
            if (map_get(&done, above))
                break;
            TRY(map_put(&done, above, above));
            AUTO_CLOSE int parent = path_open_folder(history->store.dir, above, false);
            AUTO_CLOSE int folder = dir_open_at(parent, path_base(above));
            const struct entry *wanted =
                track_at(history_track(history, above), applying->plan->target);
            if (folder >= 0 && is_folder(wanted))
                TRY(entry_set_attributes(wanted, folder));
            if (folder >= 0)
                TRY(file_sync(folder));
        }
    }
    return file_sync(history->store.dir);
}

/* Files that have gone back alone are no checkpoint of any step. After a recovery, the groups that
 * stayed still are, and are complete unless another of them is broken too. */
static struct version result_of(const struct history *history, const struct rollback_plan *plan)
{
    const struct version *like = history_version(history, plan->base ? plan->base : plan->source);
    size_t broken = 0;
    VEC_EACH (flagged, &history->flagged_groups)
        broken += (*flagged)->last == plan->base && flagged_group_is_broken(*flagged);
    bool recovery = plan->kind == VERSION_RECOVERY;
    return (struct version){.kind = plan->kind,
                            .time = clock_wall(),
                            .source = plan->source,
                            .base = plan->base,
                            .incomplete = recovery ? broken > 1 : like && like->incomplete,
                            .progress =
                                like && (recovery || !plan->base) ? like->progress : NO_PROGRESS,
                            .origin = like ? like->origin : NULL};
}

int rollback_keep_live(struct history *history, uint32_t experiment)
{
    for (size_t i = history->flagged_groups.count; i-- > 0;) {
        const struct flagged_group *flagged = history->flagged_groups.items[i];
        if (history_version(history, flagged->last)->experiment == experiment)
            TRY(stage_settled(history, flagged));
    }
    return 0;
}

static int record_result(struct applying *applying)
{
    struct history *history = applying->history;
    struct rollback_plan *plan = applying->plan;
    struct version version = result_of(history, plan);
    AUTO_VEC changes list = {0};
    VEC_EACH (step, &plan->steps) {
        struct change change = {step->track->path,
                                step->to ? *step->to : (struct entry){.minor = step->from->minor}};
        struct stamp stamp;
        TRY(live_stamp(history, change.path, &stamp));
        if (step->to && (stamp.size == change.entry.stamp.size || step->to->type != ENTRY_FILE))
            change.entry.stamp = stamp;
        change.entry.act_summary = (struct act_summary){0};
        TRY(VEC_PUSH(&list, change));
    }
    TRY(stage_version(history, &version, &list, false));
    plan->after = version.number;
    if (plan->kind == VERSION_ROLLBACK && !plan->base)
        TRY(rollback_keep_live(history, plan->experiment));
    return history_commit(history);
}

static int commit_intent(struct history *history, const struct rollback_plan *plan)
{
    struct intent intent = {true, plan->kind, plan->target, plan->source, plan->base, {0}};
    int result = 0;
    VEC_EACH (step, &plan->steps)
        result = result < 0 ? result : VEC_PUSH(&intent.tracks, step->track);
    result = result < 0 ? result : stage_intent(history, &intent);
    VEC_FREE(&intent.tracks);
    return result < 0 ? result : history_commit(history);
}

static int apply_steps(struct applying *applying, const struct pace *pace)
{
    TRY(extract_files(applying, pace));
    if (!applying->history->intent.open)
        TRY(commit_intent(applying->history, applying->plan));
    TRY(lease_check(&applying->history->lease));
    TRY(change_names(applying));
    TRY(finish_folders(applying));
    return record_result(applying);
}

int rollback_apply(struct history *history, struct rollback_plan *plan, const struct pace *pace)
{
    AUTO_FREE bool *staged = calloc(plan->steps.count + 1, sizeof *staged);
    if (!staged)
        return -ENOMEM;
    rollback_plan_sort(plan);
    plan->before = experiment_newest(history, plan->experiment);
    struct extraction extraction = extraction_begin(history, history->store.dir);
    struct applying applying = {history, plan, &extraction, staged};
    int result = apply_steps(&applying, pace);
    extraction_end(&extraction);
    VEC_EACH (step, &plan->steps)
        if (staged[step - plan->steps.items])
            unlinkat(history->store.dir, staged_name(&applying, step).text, 0);
    return result;
}
