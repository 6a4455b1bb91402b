#include "fold/unprotected_ranks.h"

#include "fold/live_files.h"
#include "frameworks/frameworks.h"
#include "save/data_sets.h"
#include "sets/parts.h"
#include "store/keeper_notices.h"
#include "store/place.h"
#include "sys/path.h"
#include "sys/text.h"

#define STEP_FOLDER_DEPTH 2

struct unlogged {
    const char *path;
    struct name_facts name;
    struct stamp stamp;
    const struct act *sibling; /* the same file of a protected rank, or NULL */
};

struct review {
    struct history *history;
    struct job *job;
    const struct log *speaker; /* of the set's writers, the one with the lowest rank */
    int64_t started;           /* the launch, by the clock of the files' times */
    bool lacking;              /* a group is doubtful or broken */
    struct map seen;           /* the set's own paths, and the folders that have been listed */
    VEC(struct unlogged) files;
    struct arena arena;
};

static void review_free(struct review *review)
{
    map_free(&review->seen);
    VEC_FREE(&review->files);
    arena_free(&review->arena);
}

static bool lacks_something(const struct group *group)
{
    return group->reason.judgement != JUDGED_WHOLE && group->reason.rule != RULE_SAVE_FAILED;
}

/* 1 or 0. */
static int some_rank_has_no_log(const struct job *job)
{
    const struct run *run = job->run;
    const struct run_writer *writers = run->writers.items;
    AUTO_MAP struct map logged = {0};
    uint32_t ranks = 0;
    VEC_EACH (log, &run->logs)
        if (writers[(*log)->index].rank != NO_RANK &&
            writers[(*log)->index].job == writers[job_first_act(job)->writer].job) {
            TRY(map_put(&logged, (*log)->origin.rank, *log));
            ranks = MAX(ranks, (*log)->ranks);
        }
    return logged.count < ranks;
}

/* A file server's clock may differ from the writer's, which a file that it has saved shows. */
static void note_writer(struct review *review, const struct act *act)
{
    const struct run *run = review->job->run;
    const struct log *log = act->writer < run->logs.count ? run->logs.items[act->writer] : NULL;
    const struct run_writer *writers = run->writers.items;
    if (!log || !log->started || writers[log->index].rank == NO_RANK)
        return;
    if (!review->speaker || writers[log->index].rank < writers[review->speaker->index].rank)
        review->speaker = log;
    const struct event *event = logged_of(act) ? &logged_of(act)->event : NULL;
    int64_t lead = event && event->after.mode ? time_span(event->time, event->after.mtime) : 0;
    review->started = MIN(review->started, log->started + lead);
}

static const struct act *sibling_of(const struct review *review, const struct unlogged *file)
{
    EACH_ACT (act, &review->job->facts, review->job->set.extent)
        if (act->kind == ACT_SAVED && part_is_state(part_of(act)) &&
            act->name.role.count == file->name.role.count &&
            roles_are_siblings(act->path, file->path) &&
            !str_equal(act->name.role.name, file->name.role.name))
            return act;
    return NULL;
}

static int consider_file(struct review *review, const char *path)
{
    struct history *history = review->history;
    struct unlogged file = {.path = path};
    AUTO_FREE char *whole = path_join(history->store.dir_path, path);
    enum name_class class = whole ? place_classify(whole) : NAME_IGNORED;
    if (class != NAME_CHECKPOINT && class != NAME_COMPANION)
        return 0;
    TRY(name_facts_of(path, false, history->numbering, &review->arena, &file.name));
    file.sibling = sibling_of(review, &file);
    struct stamp stamp;
    if ((!file.sibling && !review->lacking) || live_stamp(history, path, &stamp) < 0 ||
        !S_ISREG(stamp.mode) || stamp.mtime < review->started)
        return 0;
    const struct entry *known = track_now(history_track(history, path));
    if ((known && history_version(history, known->version)->kind != VERSION_ADOPT &&
         stamp_unchanged(&known->stamp, &stamp)) ||
        (!file.name.step_folder && data_set_is_marked(&history->store, path)))
        return 0;
    file.stamp = stamp;
    return VEC_PUSH(&review->files, file);
}

static int list_folder(struct review *review, const char *folder, int depth)
{
    AUTO_STRINGS strings names = {0};
    AUTO_FREE char *inside = path_join(folder, "any");
    AUTO_CLOSE int fd =
        inside ? path_open_folder(review->history->store.dir, inside, false) : -ENOMEM;
    if (fd < 0 || dir_list_at(fd, ".", &names) < 0)
        return 0;
    VEC_EACH (name, &names) {
        char *path = path_join(folder, *name);
        TRY(path ? arena_adopt(&review->arena, path) : -ENOMEM);
        if (map_get(&review->seen, path) || !path_is_versionable(path))
            continue;
        TRY(consider_file(review, path));
        if (depth && !strchr(*name, '.'))
            TRY(list_folder(review, path, depth - 1));
    }
    return 0;
}

static int list_folders(struct review *review)
{
    AUTO_MAP struct map listed = {0};
    EACH_ACT (act, &review->job->facts, review->job->set.extent) {
        size_t step = act->name.step_folder, above = path_base(act->path) - act->path;
        const char *folder = arena_prefix(&review->arena, act->path, step ? step : above - !!above);
        if (!folder)
            return -ENOMEM;
        if (act->kind == ACT_DELETED || map_get(&listed, folder))
            continue;
        TRY(map_put(&listed, folder, review));
        TRY(list_folder(review, folder, step ? STEP_FOLDER_DEPTH : 0));
    }
    return 0;
}

static bool explains(const struct event *event, const struct unlogged *file)
{
    bool is_later = event->state != EVENT_DONE || event->after.mtime > file->stamp.mtime;
    return event->kind == EVENT_SAVE && (stamp_unchanged(&event->after, &file->stamp) ||
                                         (is_later && str_equal(event->path, file->path)));
}

/* A save is logged before it has its name, so logs that are read now explain all that was seen. */
static int drop_logged_files(struct review *review)
{
    AUTO_LOGS struct logs logs = {0};
    size_t kept = 0;
    TRY(logs_load(review->history, &logs));
    VEC_EACH (file, &review->files) {
        bool explained = false;
        EACH_LOGGED (logged, &logs)
            explained |= explains(&logged->event, file);
        if (!explained)
            review->files.items[kept++] = *file;
    }
    review->files.count = kept;
    return 0;
}

static bool lies_in_step_folder(const struct unlogged *file, const struct act *act)
{
    return act && act->name.step_folder && file->name.step_folder == act->name.step_folder &&
           strncmp(file->path, act->path, act->name.step_folder) == 0;
}

static bool is_of_group(const struct unlogged *file, const struct group *group)
{
    bool found = (file->sibling && file->sibling->group == group) ||
                 lies_in_step_folder(file, group->folder);
    VEC_EACH (member, &group->members)
        found |= lies_in_step_folder(file, (*member)->now) ||
                 (!(*member)->now && !act_is_numbered((*member)->sample) &&
                  str_equal((*member)->role, file->path));
    return found;
}

static bool has_appeared(const struct review *review, const struct group *group, const char *role)
{
    VEC_EACH (file, &review->files)
        if ((str_equal(file->name.role.name, role) || str_equal(path_base(file->path), role) ||
             path_below(role, file->path)) &&
            is_of_group(file, group))
            return true;
    return false;
}

/* History has only a part of the group, so it could not put a whole one back. Returns the file that
 * shows that, or NULL. */
static const struct unlogged *spare_group(const struct review *review, struct group *group)
{
    const struct unlogged *found = NULL;
    VEC_EACH (file, &review->files)
        found = !found && is_of_group(file, group) ? file : found;
    if (!found)
        return NULL;
    struct reason *reason = &group->reason;
    reason->judgement = JUDGED_DOUBTFUL;
    if (!reason->lacks || !has_appeared(review, group, reason->lacks))
        return found;
    *reason = (struct reason){JUDGED_WHOLE, .rule = RULE_NO_EVIDENCE};
    VEC_EACH (each, &group->members) {
        const struct member *member = *each;
        if (!member->now && part_is_state(member->part) &&
            (member->sets & group->earlier) == group->earlier &&
            !has_appeared(review, group, member->role))
            *reason = (struct reason){JUDGED_DOUBTFUL, RULE_LACKS_STATE, member->role,
                                      .had = sets_count(group->earlier),
                                      .of = sets_count(group->earlier)};
    }
    return found;
}

static void tell(const struct review *review, const struct unlogged *file)
{
    const struct store *store = &review->history->store;
    AUTO_BUF struct buf raw = {0}, text = {0};
    buf_printf(&raw,
               "a rank saves unprotected: '%s' appeared in '%s' with no log, so it is not atomic "
               "and history lacks it. Start every node under `ckptsafe run`, or give it LD_PRELOAD",
               file->path, store->dir_path);
    text_escape(&text, buf_text(&raw));
    keeper_notices_post_once(store, review->job->run->name, review->speaker->started,
                             review->speaker->origin.rank, buf_text(&text));
}

int unprotected_ranks_review(struct history *history, struct job *job)
{
    CLEANUP(review_free) struct review review = {history, job, .started = INT64_MAX};
    bool fresh = false;
    VEC_EACH (group, &job->set.groups.all)
        review.lacking |= lacks_something(*group);
    EACH_ACT (act, &job->facts, job->set.extent) {
        fresh |= !act->version;
        note_writer(&review, act);
        TRY(map_put(&review.seen, act->path, act));
    }
    /* An open set is looked at only for the sake of a launch that has ended with it. */
    bool due = review.speaker && (fresh || review.lacking) &&
               (job->set.state != SET_OPEN || !log_is_active(review.speaker));
    int wanted = due ? some_rank_has_no_log(job) : 0;
    if (wanted <= 0)
        return wanted;
    TRY(list_folders(&review));
    if (review.files.count)
        TRY(drop_logged_files(&review));
    const struct unlogged *named = NULL;
    VEC_EACH (file, &review.files)
        named = !named && file->sibling ? file : named;
    VEC_EACH (group, &job->set.groups.all) {
        const struct unlogged *file = lacks_something(*group) ? spare_group(&review, *group) : NULL;
        named = named ? named : file;
    }
    if (named)
        tell(&review, named);
    return 0;
}
