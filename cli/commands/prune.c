/* ckptsafe prune: removes old versions, old optimizer state and removed runs. */
#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "cli/prune_report.h"
#include "fold/history_access.h"
#include "ledger/best.h"
#include "ledger/metric_names.h"
#include "objects/progress_meter.h"
#include "store/settings.h"
#include "store/space/removed_dirs.h"
#include "sys/clock.h"
#include "sys/notice.h"
#include "sys/text.h"
#include "upkeep/policy.h"
#include "upkeep/space/reclaim.h"

static int read_rules(const struct invocation *call, struct prune_rules *rules)
{
    const char *age = flag_value(call, "older-than");
    TRY(flag_count(call, "keep", &rules->limits.keep));
    TRY(flag_count(call, "keep-best", &rules->limits.keep_best));
    TRY(flag_count(call, "keep-optimizer", &rules->limits.keep_optimizer));
    TRY(flag_count(call, "keep-every", &rules->keep_every));
    TRY(flag_size(call, "max-size", &rules->limits.max_size));
    if (age && !text_parse_age(age, &rules->older_than))
        return invocation_refuse(
            call, "--older-than '%s': expected an age such as 90m, 12h, 7d or 2w", age);
    rules->older_than = age ? MAX(rules->older_than, 1) : 0;
    /* By itself it is the rule, and the newest stays in any case. */
    if (prune_rules_are_empty(rules) && rules->limits.keep_best)
        rules->limits.keep = 1;
    if (prune_rules_are_empty(rules) && !flag_value(call, "removed")) {
        settings_complain();
        rules->limits = settings()->limits;
    }
    return 0;
}

static bool has_policy(struct history *history)
{
    AUTO_POLICY struct policy policy = {0};
    return policy_load(history, &policy) < 0 || !policy_is_empty(&policy);
}

/* Nothing goes unless it is clear which are the best. */
static int say_what_is_best(struct history *history, uint64_t count, struct buf *why)
{
    struct best_measure measure;
    TRY(lookup_judge_versions(history, why));
    TRY(best_measure_choose(history, 0, NULL, &measure, why));
    notice(NOTICE_WARNING, "sparing the best %llu by %s (%s; %s)", (unsigned long long)count,
           measure.name, measure.reason, metric_direction_text(measure.direction));
    return 0;
}

static int prune_history(const char *dir, const struct prune_rules *rules,
                         struct prune_report *report, struct buf *why)
{
    AUTO_HISTORY struct history *history = NULL;
    AUTO_FOLD struct fold fold = {0};
    AUTO_UPKEEP struct upkeep upkeep = {*rules, .dry_run = report->dry_run};
    struct store_size before = {0};
    TRY(history_access_open(dir, false, &history, why));
    TRY(history_access_fold(&history, &fold, why));
    if (prune_rules_are_empty(rules) && !has_policy(history))
        return 0;
    if (rules->limits.keep_best)
        TRY(say_what_is_best(history, rules->limits.keep_best, why));
    store_size_measure(history->store.root, ".", &before);
    struct meter meter;
    upkeep.pace = meter_start(&meter, "pruning", 0);
    int result = upkeep_prune(history, &upkeep);
    meter_end(&meter);
    if (result == 0 || upkeep.pruned.count || upkeep.lost_optimizer.count)
        prune_report_add(report, history, &upkeep, before.stored);
    return result < 0 ? problem_with(why, result, "cannot prune the history of '%s'", dir) : 0;
}

/* One that fails does not stop the others. Those of other users are passed over. */
static int prune_all(const struct history_search *search, const struct prune_rules *rules,
                     struct prune_report *report)
{
    int status = EXIT_FINE;
    VEC_EACH (found, &search->found) {
        AUTO_BUF struct buf why = {0};
        if (found->removed || !lookup_is_users_own(found->dir))
            continue;
        status = prune_history(found->dir, rules, report, &why) < 0 ? EXIT_FAILED : status;
        print_problem(&why);
    }
    return status;
}

static int empty_trash(const struct history_search *search, int64_t older_than,
                       struct prune_report *report, struct buf *why)
{
    CLEANUP(removed_runs_free) removed_runs runs = {0};
    VEC_EACH (holder, &search->holders)
        if (removed_runs_list(*holder, &runs) < 0)
            return problem_with(why, -ENOMEM, "cannot list the removed runs");
    int result = 0;
    VEC_EACH (run, &runs) {
        if (!lookup_is_users_own(run->path) ||
            (older_than && run->since >= clock_wall() - older_than))
            continue;
        struct store_size size = removed_run_size(run);
        int deleted = report->dry_run ? 0 : removed_run_delete(run->path);
        if (deleted < 0)
            result = problem_with(why, deleted, "cannot delete '%s'", run->path);
        else if (size.files)
            prune_report_add_removed(report, run->path, size.stored);
    }
    return result;
}

static int prune_as_asked(const struct invocation *call, const struct prune_rules *rules,
                          struct prune_report *report)
{
    AUTO_HISTORY_SEARCH struct history_search search = {0};
    AUTO_FREE char *root = NULL;
    AUTO_FREE char *dir = NULL;
    bool removed = flag_value(call, "removed"),
         versions = !removed || !prune_rules_are_empty(rules);
    if (versions && !report->recursive)
        TRY(lookup_directory(call->dir, &dir, call->why));
    if (removed || report->recursive)
        TRY(lookup_all(call->dir, &root, &search, call->why));
    if (removed)
        TRY(empty_trash(&search, rules->older_than, report, call->why));
    int status = !versions ? EXIT_FINE
                 : dir     ? prune_history(dir, rules, report, call->why)
                           : prune_all(&search, rules, report);
    if (status == EXIT_FINE && !removed && prune_rules_are_empty(rules) && !report->histories)
        return invocation_refuse(call, "prune needs a rule such as --keep, --older-than or "
                                       "--max-size, or one that `ckptsafe config` has stored");
    return status;
}

/* For the shim of a job that was started before an upgrade. */
static int make_room(const struct invocation *call)
{
    AUTO_FREE char *dir = NULL;
    struct room_request request = {0};
    TRY(flag_size(call, "make-room", &request.bytes));
    TRY(lookup_directory(call->dir, &dir, call->why));
    request.dir = dir;
    int answer = reclaim_room(&request, false, NULL);
    return answer < 0 ? problem_with(call->why, answer, "cannot make room in '%s'", dir)
                      : EXIT_FINE;
}

static int run_prune(const struct invocation *call)
{
    struct prune_rules rules = {0};
    if (flag_value(call, "make-room"))
        return make_room(call);
    TRY(read_rules(call, &rules));
    CLEANUP(prune_report_free)
    struct prune_report report = {call->json, flag_value(call, "dry-run"),
                                  .recursive = flag_value(call, "recursive")};
    int status = prune_as_asked(call, &rules, &report);
    TRY(status);
    TRY(prune_report_end(&report, call->why));
    return status;
}

const struct command COMMAND_PRUNE = {
    .name = "prune",
    .summary = "remove old versions, old optimizer state, or removed runs",
    .details =
        "Removes old versions and gives their space back. The newest version of each experiment "
        "and\nthe tagged ones always stay, and the last good and the last finite one unless "
        "--max-size\nneeds their room. A version stays if any of --keep, --keep-best, --keep-every "
        "and --older-than\nkeeps it. Live files are not touched. Without a rule, CKPTSAFE_KEEP and "
        "its like apply, or\nelse the stored policy.",
    .flags =
        (const struct flag[]){
            {"keep", "N", "keep the newest N of each experiment", 0},
            {"keep-best", "N", "also keep the best N of each; by itself, prune the others", 0},
            {"keep-every", "N", "also keep each Nth epoch (without epochs, version)", 0},
            {"older-than", "AGE", "remove only what is older than AGE: 90m, 12h, 7d, 2w", 0},
            {"keep-optimizer", "N", "drop the optimizer state of all but the newest N", 0},
            {"max-size", "SIZE", "then prune the oldest until under SIZE: 500M, 1.5 GB, 2GiB", 0},
            {"removed", NULL, "delete the histories of your removed runs below the directory", 0},
            {"recursive", NULL, "prune each of your histories below the directory", 'r'},
            {"dry-run", NULL, "only say what would go", 'n'},
            {"make-room", "SIZE", NULL, 0},
            {0}},
    .reports = true,
    .run = run_prune,
};
