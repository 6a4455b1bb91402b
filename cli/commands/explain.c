/* ckptsafe explain: what is taken to belong together, and why. */
#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "fold/history_access.h"
#include "report/explanation.h"
#include "sys/path.h"

/* Of a long list, such as thousands of shards. --json has them all. */
#define ROWS_SHOWN 12
#define COLUMN_MAX 44

static const char *text_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    const char *text =
        json_string_value(json_is_object(value) ? json_object_get(value, "text") : value);
    return text ? text : "";
}

static long long number_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

/* Each row's `key`, and beside it its `remark`. */
static void print_rows(const json_t *rows, int indent, const char *key, const char *remark)
{
    size_t count = MIN(json_array_size(rows), ROWS_SHOWN), width = 0;
    for (size_t i = 0; i < count; i++)
        width = MAX(width, MIN(strlen(text_at(json_array_get(rows, i), key)), COLUMN_MAX));
    for (size_t i = 0; i < count; i++) {
        const json_t *row = json_array_get(rows, i);
        bool required = json_is_true(json_object_get(row, "required"));
        say("%*s%-*s  %s%s%s", indent, "", (int)width, text_at(row, key), text_at(row, remark),
            required ? "; " : "", required ? text_at(row, "need") : "");
    }
    if (count < json_array_size(rows))
        say("%*sand %zu more", indent, "", json_array_size(rows) - count);
}

static void print_experiment(const json_t *experiment)
{
    long long versions = number_at(experiment, "versions");
    const char *label = text_at(experiment, "label");
    say("experiment %lld: %lld version%s%s%s", number_at(experiment, "line"), versions,
        plural(versions), *label ? ", the latest whole one " : "", label);
    print_rows(json_object_get(experiment, "roles"), 2, "role", "reason");
    const json_t *groups = json_object_get(experiment, "groups");
    for (size_t i = 0; i < MIN(json_array_size(groups), ROWS_SHOWN); i++) {
        const json_t *group = json_array_get(groups, i);
        const char *layout = text_at(group, "layout");
        say("  group %zu%s%s", i + 1, *layout ? ", in the layout of " : "", layout);
        print_rows(json_object_get(group, "members"), 4, "role", "reason");
    }
    if (json_array_size(groups) > ROWS_SHOWN)
        say("  and %zu more groups", json_array_size(groups) - ROWS_SHOWN);
    if (json_array_size(json_object_get(experiment, "settings")))
        say("  settings");
    print_rows(json_object_get(experiment, "settings"), 4, "key", "text");
    putchar('\n');
}

static void print_recovery(const json_t *recovery, bool of_path)
{
    const json_t *groups = json_object_get(recovery, "groups"),
                 *rescues = json_object_get(recovery, "rescues");
    long long unfinished = number_at(recovery, "unfinished_rollback");
    if (unfinished)
        say("recovery would finish the rollback to v%lld that was cut short", unfinished);
    for (size_t i = 0; i < json_array_size(groups); i++) {
        const json_t *group = json_array_get(groups, i);
        const char *action = text_at(group, "action");
        say("recovery would %s of v%lld: %s",
            str_equal(action, "put-back") ? "undo a broken group"
            : str_equal(action, "wait")   ? "wait for the live writer of a broken group"
                                          : "leave alone a group",
            number_at(group, "version"), text_at(group, "reason"));
        print_rows(json_object_get(group, "changes"), 2, "action", "path");
    }
    for (size_t i = 0; i < json_array_size(rescues); i++)
        say("recovery would give '%s' its name: it was whole when its writer died",
            json_string_value(json_array_get(rescues, i)));
    if (!unfinished && !json_array_size(groups) && !json_array_size(rescues))
        say("recovery would do nothing%s%s", of_path ? " to this path" : "",
            json_is_true(json_object_get(recovery, "saving"))
                ? ": the writers of the open checkpoint are alive"
                : "");
}

static void print_explanation(const json_t *report)
{
    const json_t *experiments = json_object_get(report, "experiments"),
                 *learned = json_object_get(report, "learned"),
                 *unprotected = json_object_get(report, "unprotected");
    if (*text_at(report, "numbered_folders")) {
        say("the numbered folders are %s", text_at(report, "numbered_folders"));
        putchar('\n');
    }
    for (size_t i = 0; i < json_array_size(experiments); i++)
        print_experiment(json_array_get(experiments, i));
    if (json_array_size(learned)) {
        puts("taken for checkpoints, with any other numbers in their names");
        print_rows(learned, 2, "name", "reason");
        putchar('\n');
    }
    if (json_array_size(unprotected)) {
        puts("not protected");
        print_rows(unprotected, 2, "path", "reason");
        putchar('\n');
    }
    print_recovery(json_object_get(report, "recovery"), *text_at(report, "path"));
}

/* The checkpoint directory that a path on disk is in, or is. */
static char *directory_holding(const char *typed)
{
    AUTO_FREE char *path = realpath(typed, NULL);
    if (!path)
        path_resolve(AT_FDCWD, typed, false, &path);
    for (char *slash; path && !store_exists(path); *slash = '\0')
        if (!(slash = strrchr(path, '/')) || slash == path)
            return NULL;
    return TAKE(path, NULL);
}

/* Without -C, PATH may say which history is meant. If it is a folder above that history, there is
 * nothing more in it to ask about, and `*typed` becomes ".". */
static int open_asked(const struct invocation *call, const char **typed, struct fold *fold,
                      struct history **history)
{
    const char *given = call->dir;
    struct stat status;
    AUTO_FREE char *scope = NULL;
    AUTO_FREE char *above = lookup_directory_above(given, &scope);
    bool by_path = call->count && str_equal(given, ".");
    AUTO_FREE char *holder = by_path ? directory_holding(*typed) : NULL;
    if (holder)
        given = holder;
    else if (by_path && stat(*typed, &status) == 0 && S_ISDIR(status.st_mode))
        given = TAKE(*typed, ".");
    bool scoped = above && !holder;
    TRY(lookup_history(scoped ? above : given, history, call->why));
    TRY(history_access_fold(history, fold, call->why));
    return scoped ? lookup_choose_experiment(*history, given, scope, call->why) : 0;
}

static int run_explain(const struct invocation *call)
{
    AUTO_HISTORY struct history *history = NULL;
    AUTO_FOLD struct fold fold = {.scan = SCAN_FOR_NEW_WRITERS, .prompt = true};
    const char *typed = call->count ? call->arguments[0] : ".";
    TRY(open_asked(call, &typed, &fold, &history));
    AUTO_FREE char *path = history_access_path(history, typed);
    if (!path)
        return problem_with(call->why, -ENOMEM, "cannot start");
    if (*path && !history_track(history, path) &&
        !(path_is_plain(path) && file_exists_at(history->store.dir, path))) {
        problem_say(call->why, "'%s' is neither in '%s' nor in its history", typed,
                    history->store.dir_path);
        return problem_hint(call->why, "name a file or folder of the checkpoint directory");
    }
    json_t *report;
    int result = explanation_make(history, &fold, path, &report);
    if (result < 0)
        return problem_with(call->why, result, "cannot explain");
    if (call->json)
        return print_json(report, call->why);
    print_explanation(report);
    json_decref(report);
    return EXIT_FINE;
}

const struct command COMMAND_EXPLAIN = {
    .name = "explain",
    .arguments = "[PATH]",
    .summary = "show what is taken to belong together, and why",
    .details = "Shows the experiments, their groups and the members that each requires, with the "
               "reason\nfor each; which settings bind them; the files that are not protected, and "
               "why; and what\n"
               "recovery would do now. With PATH, only what concerns that file or folder. It "
               "changes no\nlive file.",
    .most = 1,
    .reports = true,
    .run = run_explain,
};
