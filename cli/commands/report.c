/* ckptsafe report: the run on one self-contained page. */
#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "report/page/page_data.h"
#include "report/page/page_file.h"
#include "report/page/page_html.h"
#include "sys/path.h"

/* The mount folds by itself, and its readers wait for no holder of the lease. */
static int open_history(const struct invocation *call, struct history **history)
{
    if (!flag_value(call, "no-wait"))
        return lookup_experiment(call->dir, history, call->why);
    TRY(lookup_history(call->dir, history, call->why));
    (*history)->patience = 1;
    return 0;
}

/* To stdout if `path` is NULL. */
static int write_page(const json_t *data, const char *path)
{
    AUTO_BUF struct buf page = {0};
    TRY(data ? page_html_put(data, &page) : -ENOMEM);
    return path ? page_file_write(path, &page)
                : file_write_all(STDOUT_FILENO, page.data, page.length);
}

static int run_report(const struct invocation *call)
{
    const char *to = flag_value(call, "output");
    bool to_stdout = to && str_equal(to, "-");
    if (to ? !*path_base(to) : !call->json)
        return invocation_refuse(call, "report needs -o FILE.html, or --json");
    if (to_stdout && call->json)
        return invocation_refuse(call, "the page and --json cannot both go to stdout");
    AUTO_HISTORY struct history *history = NULL;
    AUTO_FREE char *path = NULL;
    TRY(open_history(call, &history));
    if (to && !to_stdout)
        TRY(page_file_place(history, to, flag_value(call, "force"), &path, call->why));
    TRY(lookup_judge_versions(history, call->why));
    json_t *data = page_data_json(history);
    int result = to ? write_page(data, path) : 0;
    if (result == 0 && call->json)
        return print_json(data, call->why);
    json_decref(data);
    if (result < 0)
        return problem_with(call->why, result, "cannot write '%s'", to);
    if (path)
        say("wrote %s", to);
    return EXIT_FINE;
}

const struct command COMMAND_REPORT = {
    .name = "report",
    .arguments = "-o FILE.html",
    .summary = "write the run as one self-contained page",
    .details = "The page shows the metrics with branches, crashes, recoveries and rollbacks, the "
               "best and\nthe last good version, which layers moved or went non-finite, space, and "
               "the command\nthat goes back to any version. It needs no network. --json prints its "
               "data.",
    .flags = (const struct flag[]){{"output", "FILE", "where to; - is stdout", 'o'},
                                   {"force", NULL, "replace a file that is no earlier report", 'f'},
                                   {"no-wait", NULL, NULL, 0},
                                   {0}},
    .reports = true,
    .run = run_report,
};
