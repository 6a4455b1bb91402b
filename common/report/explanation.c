#include "report/explanation.h"

#include "fold/evidence/experiment_index.h"
#include "fold/stored_set.h"
#include "report/experiment_groups.h"
#include "report/space/policy_explanation.h"
#include "report/unprotected_files.h"
#include "report/version_description.h"
#include "rollback/recovery_plan.h"
#include "sets/experiments.h"
#include "sets/layouts.h"
#include "sets/parts.h"
#include "sets/verdict.h"
#include "store/learned.h"
#include "store/settings.h"
#include "sys/path.h"

#define UNPROTECTED_MAX 1000

struct question {
    struct history *history;
    const struct fold *fold;
    const char *path; /* that was asked about; "" for all */
    const char *role; /* its role, if it is a file of the history's */
};

static bool is_asked(const struct question *question, const char *path)
{
    return !*question->path || str_equal(question->path, path) || path_below(question->path, path);
}

static json_t *wording_json(const struct wording *wording, const char *object)
{
    AUTO_FREE char *text = object ? str_format("%s '%s'", wording->text, object) : NULL;
    return json_pack("{ss so}", "code", wording->name, "text",
                     json_text(text ? text : wording->text));
}

static json_t *reason_json(const struct reason *reason)
{
    AUTO_BUF struct buf text = {0};
    reason_put(&text, reason);
    return json_pack("{ss so so}", "code", RULE_NAMES[reason->rule], "text",
                     json_text(buf_text(&text)), "lacks", json_text(reason->lacks));
}

static json_t *member_json(const struct member *member, const struct layout *layout)
{
    enum need need = member_need(member, layout);
    return json_pack("{so ss so sb so si si}", "role", json_text(member->role), "part",
                     PART_NAMES[member->part], "reason", wording_json(&BONDS[member->bond], NULL),
                     "required", need != NEED_NONE, "need", wording_json(&NEEDS[need], NULL), "had",
                     (int)sets_count(member->sets & member->group->earlier), "of",
                     (int)sets_count(member->group->earlier));
}

static json_t *groups_json(const struct question *question, const struct experiment_groups *found)
{
    json_t *groups = json_array();
    AUTO_FREE char *role = question->role ? path_join(found->prefix, question->role) : NULL;
    VEC_EACH (group, &found->groups.all) {
        struct layout layout = layout_of(*group);
        json_t *members = json_array();
        bool asked = !role;
        VEC_EACH (member, &(*group)->members) {
            asked = asked || str_equal((*member)->role, role);
            if ((*member)->sets)
                json_array_append_new(members, member_json(*member, &layout));
        }
        if (asked && json_array_size(members))
            json_array_append_new(
                groups, json_pack("{so sO}", "layout",
                                  json_text(layout.framework ? layout.framework->name : NULL),
                                  "members", members));
        json_decref(members);
    }
    return groups;
}

static int add_experiment(const struct question *question, const struct policy *policy,
                          uint32_t experiment, json_t *list)
{
    struct history *history = question->history;
    const struct version *latest = NULL, *last_save = NULL;
    size_t versions = 0;
    VEC_EACH (version, &history->versions)
        if (*version && (*version)->experiment == experiment) {
            versions += !(*version)->pruned;
            latest = (*version)->incomplete || (*version)->pruned ? latest : *version;
            last_save = (*version)->origin ? *version : last_save;
        }
    json_t *roles = json_array();
    VEC_EACH (series, &history->experiments.series)
        if ((*series)->experiment == experiment)
            json_array_append_new(
                roles,
                json_pack("{so so}", "role", json_text((*series)->name), "reason",
                          wording_json(&TIES[(*series)->tie],
                                       (*series)->tied_to ? (*series)->tied_to->name : NULL)));
    CLEANUP(experiment_groups_free) struct experiment_groups found = {0};
    const char *declared =
        last_save && last_save->origin->declared ? last_save->origin->declared : settings()->set;
    int result = experiment_groups_find(history, experiment,
                                        declared ? declared : stored_set(history), &found);
    json_array_append_new(
        list, json_pack("{sI sI so so so so so}", "line", (json_int_t)experiment, "versions",
                        (json_int_t)versions, "latest", json_ordinal(latest ? latest->number : 0),
                        "label", json_text(latest ? version_label(latest).text : NULL), "roles",
                        roles, "groups", result < 0 ? json_array() : groups_json(question, &found),
                        "settings", policy_explain(history, policy, experiment, declared)));
    return result;
}

static int add_experiments(const struct question *question, json_t *list)
{
    const struct history *history = question->history;
    AUTO_FREE bool *asked = calloc(history->experiments.count + 1, sizeof *asked);
    if (!asked)
        return -ENOMEM;
    AUTO_POLICY struct policy policy = {0};
    TRY(policy_load(question->history, &policy));
    VEC_EACH (track, &history->tracks)
        asked[experiment_owning(history, (*track)->path)] |= is_asked(question, (*track)->path);
    for (uint32_t experiment = 1; experiment <= history->experiments.count; experiment++)
        if (asked[experiment])
            TRY(add_experiment(question, &policy, experiment, list));
    return 0;
}

static int add_flagged_group(const struct question *question, const struct flagged_group *flagged,
                             json_t *list)
{
    struct history *history = question->history;
    AUTO_ROLLBACK_PLAN struct rollback_plan plan = {0};
    bool asked = !flagged->tracks.count ||
                 (flagged->reason.lacks && str_equal(question->path, flagged->reason.lacks));
    VEC_EACH (track, &flagged->tracks)
        asked |= is_asked(question, (*track)->path);
    if (!asked)
        return 0;
    bool broken = flagged->reason.judgement == JUDGED_BROKEN,
         waits = recovery_must_wait(history, flagged, question->fold);
    int late = broken && !waits ? recovery_plan_make(history, flagged, &plan) : RECOVERY_TOO_LATE;
    TRY(late);
    json_t *steps = json_array();
    for (size_t i = 0; !late && i < plan.steps.count; i++)
        if (step_action(&plan.steps.items[i]))
            json_array_append_new(steps, json_pack("{so ss}", "path",
                                                   json_text(plan.steps.items[i].track->path),
                                                   "action", step_action(&plan.steps.items[i])));
    json_array_append_new(list,
                          json_pack("{sI ss ss so so}", "version", (json_int_t)flagged->last,
                                    "verdict", broken ? "broken" : "doubtful", "action",
                                    waits                    ? "wait"
                                    : json_array_size(steps) ? "put-back"
                                                             : "keep",
                                    "reason", reason_json(&flagged->reason), "changes", steps));
    return 0;
}

/* What recovery has left to do, or else the last that it found. */
static int add_recovery(const struct question *question, json_t *report)
{
    const struct history *history = question->history;
    json_t *groups = json_array(), *rescues = json_array();
    VEC_EACH (rescue, &history->rescues)
        if (is_asked(question, rescue->path))
            json_array_append_new(rescues, json_text(rescue->path));
    json_object_set_new(
        report, "recovery",
        json_pack("{so so so sb}", "groups", groups, "rescues", rescues, "unfinished_rollback",
                  json_ordinal(history->intent.open ? history->intent.source : 0), "saving",
                  question->fold->open_events && question->fold->alive.count));
    VEC_EACH (flagged, &history->flagged_groups)
        TRY(add_flagged_group(question, *flagged, groups));
    return 0;
}

static int add_unprotected(const struct question *question, json_t *report)
{
    CLEANUP(unprotected_free) unprotected_files files = {0};
    TRY(unprotected_list(question->history, question->path, UNPROTECTED_MAX, &files));
    json_t *list = json_array();
    VEC_EACH (file, &files)
        json_array_append_new(list, json_pack("{so so}", "path", json_text(file->path), "reason",
                                              wording_json(file->why, NULL)));
    return json_object_set_new(report, "unprotected", list) < 0 ? -ENOMEM : 0;
}

static int add_learned(const struct question *question, json_t *report)
{
    CLEANUP(lessons_free) lessons found = {0};
    AUTO_FREE char *top = strndup(question->path, strcspn(question->path, "/"));
    if (!top)
        return -ENOMEM;
    TRY(learned_list(&question->history->store, &found));
    json_t *list = json_array();
    VEC_EACH (each, &found) {
        bool steps = each->lesson == LESSON_STEPS;
        if (!*top ||
            name_pattern(each->name) == name_pattern(steps ? top : path_base(question->path)))
            json_array_append_new(list, json_pack("{so ss so}", "name", json_text(each->name), "is",
                                                  steps ? "step-folder" : "checkpoint", "reason",
                                                  json_text(each->why)));
    }
    return json_object_set_new(report, "learned", list) < 0 ? -ENOMEM : 0;
}

static int build_report(const struct question *question, json_t *report)
{
    const struct history *history = question->history;
    json_t *experiments = json_array();
    bool numbered = false;
    VEC_EACH (track, &history->tracks)
        numbered |= numbered_folder_of((*track)->path, false) > 0;
    json_object_set_new(report, "directory", json_text(history->store.dir_path));
    json_object_set_new(report, "path", json_text(*question->path ? question->path : NULL));
    json_object_set_new(report, "numbered_folders",
                        numbered ? wording_json(&NUMBERINGS[history->numbering], NULL)
                                 : json_null());
    if (json_object_set_new(report, "experiments", experiments) < 0)
        return -ENOMEM;
    TRY(add_experiments(question, experiments));
    TRY(add_learned(question, report));
    TRY(add_unprotected(question, report));
    return add_recovery(question, report);
}

int explanation_make(struct history *history, const struct fold *fold, const char *path,
                     json_t **report)
{
    struct question question = {history, fold, path, NULL};
    const struct track *track = history_track(history, path);
    if (track && track->entries.count && track->entries.items[0]->type != ENTRY_FOLDER)
        question.role = track->naming.role.name;
    int result = build_report(&question, *report = json_object());
    if (result < 0)
        json_decref(TAKE(*report, NULL));
    return result;
}
