/* ckptsafe prune: removes old versions. */
#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "fold/history_access.h"
#include "objects/progress_meter.h"
#include "report/version_description.h"
#include "store/settings.h"
#include "upkeep/disk_usage.h"
#include "upkeep/upkeep.h"

static int print_pruned(const struct invocation *call, const struct history *history,
                        const struct upkeep *upkeep, uint64_t before)
{
    const struct retention *rule = &upkeep->retention;
    struct disk_usage usage = {0};
    disk_usage_measure(history, &usage);
    uint64_t freed = before - MIN(before, usage.stored);
    json_t *list = call->json ? json_array() : NULL;
    VEC_EACH (number, &upkeep->pruned)
        if (list)
            json_array_append_new(list, json_integer(*number));
        else
            say("%s %s", rule->dry_run ? "would prune" : "pruned",
                version_label(history_version(history, *number)).text);
    if (rule->max_size && usage.stored > rule->max_size && !rule->dry_run)
        notice(NOTICE_WARNING,
               "history still takes %s: the newest and the tagged versions are never pruned",
               text_size(usage.stored).text);
    if (call->json)
        return print_json(json_pack("{so sb sI sI}", "pruned", list, "dry_run", rule->dry_run,
                                    "freed_bytes", (json_int_t)freed, "stored_bytes",
                                    (json_int_t)usage.stored),
                          call->why);
    if (rule->dry_run)
        say("%zu version%s would go; nothing was changed", upkeep->pruned.count,
            plural(upkeep->pruned.count));
    else
        say("pruned %zu version%s and freed %s; %s is stored", upkeep->pruned.count,
            plural(upkeep->pruned.count), text_size(freed).text, text_size(usage.stored).text);
    return EXIT_FINE;
}

static int run_prune(const struct invocation *call)
{
    struct upkeep upkeep = {.retention.dry_run = flag_value(call, "dry-run")};
    struct retention *rule = &upkeep.retention;
    TRY(flag_count(call, "keep", &rule->keep));
    TRY(flag_count(call, "keep-every", &rule->keep_every));
    TRY(flag_size(call, "max-size", &rule->max_size));
    TRY(flag_size(call, "make-room", &rule->room));
    if (!rule->keep && !rule->keep_every && !rule->max_size && !rule->room) {
        settings_complain();
        *rule = (struct retention){
            .keep = settings()->keep, .max_size = settings()->max_size, .dry_run = rule->dry_run};
        if (!rule->keep && !rule->max_size)
            return invocation_refuse(call, "prune needs --keep, --keep-every or --max-size");
    }
    AUTO_HISTORY struct history *history = NULL;
    AUTO_FOLD struct fold fold = {.patient = rule->room};
    struct disk_usage before = {0};
    TRY(lookup_history(call->dir, &history, call->why));
    TRY(history_access_fold(&history, &fold, call->why));
    disk_usage_measure(history, &before);
    struct meter meter;
    upkeep.pace = meter_start(&meter, "pruning", 0);
    int result = upkeep_prune(history, &upkeep);
    meter_end(&meter);
    if (result < 0)
        problem_with(call->why, result, "cannot prune the history of '%s'",
                     history->store.dir_path);
    else if (!rule->room)
        result = print_pruned(call, history, &upkeep, before.stored);
    VEC_FREE(&upkeep.pruned);
    return result;
}

const struct command COMMAND_PRUNE = {
    .name = "prune",
    .summary = "remove old versions",
    .details =
        "Removes old versions and gives their space back. The newest version and the tagged "
        "ones\nalways stay, and the last finite one unless --max-size needs its room. Live files "
        "are\nnot touched. Without options, CKPTSAFE_KEEP and CKPTSAFE_MAX_SIZE apply.",
    .flags =
        (const struct flag[]){
            {"keep", "N", "keep the newest N", 0},
            {"keep-every", "N", "also keep each Nth epoch (without epochs, version)", 0},
            {"max-size", "SIZE", "then prune the oldest until under SIZE: 500M, 1.5 GB, 2GiB", 0},
            {"dry-run", NULL, "only say what would go", 'n'},
            {"make-room", "SIZE", NULL, 0},
            {0}},
    .reports = true,
    .run = run_prune,
};
