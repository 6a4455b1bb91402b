/* ckptsafe config: a directory's stored policy. */
#include "store/config.h"

#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "fold/history_access.h"
#include "fold/stored_set.h"
#include "ledger/best.h"
#include "ledger/metric_names.h"
#include "report/json_values.h"
#include "store/word_lists.h"
#include "sys/notice.h"
#include "sys/path.h"

static int refuse_key(const struct invocation *call, const char *key)
{
    AUTO_BUF struct buf keys = {0};
    for (const struct setting *setting = SETTINGS; setting->variable; setting++)
        if (setting->stored)
            buf_printf(&keys, "%s%s", keys.length ? ", " : "", setting->flag);
    return invocation_refuse(call, "'%s' is no key: expected one of %s", key, buf_text(&keys));
}

static void warn_of_idle_values(const struct history *history, const struct config *config)
{
    char glob[256];
    for (const char *list = config->parsed.set; list_next(&list, glob, sizeof glob);)
        if (!stored_set_counts(history, glob))
            notice(NOTICE_WARNING,
                   "'%s' counts only once a protected job has saved such a file, which may need "
                   "CKPTSAFE_INCLUDE",
                   glob);
    if (config->parsed.limits.keep_best && !limits_any(config->parsed.limits))
        notice(NOTICE_WARNING, "keep-best only spares versions: nothing is pruned until keep or "
                               "max-size is set too, here or by a job");
    if (config->foreign_remote)
        notice(NOTICE_WARNING, "the remote is not used: it was set for another copy of this "
                               "history, or by another user; set it again to use it");
}

static json_t *value_json(const struct setting *setting, const char *value)
{
    AUTO_CONFIG struct config alone = {0};
    config_set(&alone, setting, value);
    const struct limits *limits = &alone.parsed.limits;
    uint64_t number = limits->keep + limits->keep_best + limits->keep_optimizer + limits->max_size;
    return number ? json_integer((json_int_t)number) : json_text(value);
}

/* With `only`, that one alone. */
static int print_config(const struct invocation *call, const struct config *config,
                        const struct setting *only)
{
    json_t *report = json_object();
    for (const struct setting *setting = SETTINGS; setting->variable; setting++) {
        const char *value = config->values[setting - SETTINGS];
        if (!setting->stored || (only && only != setting))
            continue;
        json_object_set_new(report, setting->flag, value_json(setting, value));
        if (!call->json && only && value)
            say("%s", value);
        else if (!call->json && !only)
            say("%-15s %s", setting->flag, value ? value : "-");
    }
    if (call->json)
        return print_json(report, call->why);
    json_decref(report);
    return EXIT_FINE;
}

/* The keeper that pushes has another working directory. */
static char *anchored(const struct setting *setting, const char *value)
{
    AUTO_FREE char *cwd = str_equal(setting->flag, "remote") && *value && *value != '/' &&
                                  value[strcspn(value, ":/")] != ':'
                              ? getcwd(NULL, 0)
                              : NULL;
    return cwd ? path_join(cwd, value) : strdup(value);
}

/* The job may not have saved that metric yet. */
static int check_metric(const struct invocation *call, struct history *history, const char *value,
                        int *direction)
{
    AUTO_BUF struct buf why = {0};
    struct best_measure measure;
    AUTO_FREE char *name = strndup(value, best_split_direction(value, direction));
    int found = best_measure_choose(history, 0, value, &measure, &why);
    *direction = found != -ENOENT ? measure.direction
                 : *direction     ? *direction
                                  : metric_direction(name ? name : "");
    if (!*direction)
        return invocation_refuse(call,
                                 "the name '%s' does not say whether lower or higher is better: "
                                 "add :min or :max",
                                 value);
    if (found == -ENOENT && history_count(history))
        print_problem(&why);
    return 0;
}

static int change_config(const struct invocation *call, const struct setting *setting,
                         const char *typed)
{
    AUTO_HISTORY struct history *history = NULL;
    AUTO_FREE char *value = typed ? anchored(setting, typed) : NULL;
    AUTO_CONFIG struct config trial = {0};
    if (typed && (!value || config_set(&trial, setting, value) < 0))
        return invocation_refuse(call, "%s '%s': expected %s", setting->flag, typed,
                                 setting->expected);
    TRY(typed ? lookup_or_create_history(call->dir, &history, call->why)
              : lookup_history(call->dir, &history, call->why));
    int direction = 0;
    if (value && str_equal(setting->flag, "metric"))
        TRY(check_metric(call, history, value, &direction));
    TRY(history_access_lock(history, call->why));
    AUTO_CONFIG struct config config = config_load(&history->store);
    int result = config_set(&config, setting, value);
    if (result < 0 || (result = config_save(&history->store, &config)) < 0)
        return problem_with(call->why, result, "cannot store the policy of '%s'",
                            history->store.dir_path);
    warn_of_idle_values(history, &config);
    if (call->json)
        return print_config(call, &config, NULL);
    say("%s is %s for '%s'%s%s", setting->flag, value ? value : "unset", history->store.dir_path,
        direction ? "; " : "", direction ? metric_direction_text(direction) : "");
    return EXIT_FINE;
}

static int run_config(const struct invocation *call)
{
    bool unset = flag_value(call, "unset");
    const struct setting *setting = call->count ? setting_stored_as(call->arguments[0]) : NULL;
    if (call->count && !setting)
        return refuse_key(call, call->arguments[0]);
    if (unset && call->count != 1)
        return invocation_refuse(call, "--unset takes one KEY");
    if (unset || call->count == 2)
        return change_config(call, setting, unset ? NULL : call->arguments[1]);
    AUTO_HISTORY struct history *history = NULL;
    TRY(lookup_history(call->dir, &history, call->why));
    AUTO_CONFIG struct config config = config_load(&history->store);
    warn_of_idle_values(history, &config);
    return print_config(call, &config, setting);
}

const struct command COMMAND_CONFIG = {
    .name = "config",
    .arguments = "[KEY [VALUE]]",
    .summary = "show or set the directory's stored policy",
    .details =
        "The keys are keep, keep-best, keep-optimizer, max-size, metric, set and remote, and "
        "mean what\nthe options of `run` do. They bind the whole directory, from its next save, "
        "`pack` or `prune`\non. A job's own setting wins for its own experiment. A directory "
        "without a history gets an\nempty one.",
    .most = 2,
    .flags = (const struct flag[]){{"unset", NULL, "remove KEY", 0}, {0}},
    .reports = true,
    .run = run_config,
};
