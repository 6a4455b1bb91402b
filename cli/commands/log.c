/* ckptsafe log: the versions, newest first. */
#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "report/version_description.h"
#include "report/version_table.h"

/* One version a line, written as it is made: the whole array can be far bigger than the history. */
static int print_versions_json(const struct history *history, uint64_t limit)
{
    AUTO_TREE struct tree tree = {0};
    TRY(tree_of(history, history_count(history), &tree));
    uint64_t shown = 0;
    putchar('[');
    for (uint32_t number = history_count(history); number && !(limit && shown == limit); number--) {
        const struct version *version = history_kept(history, number);
        if (!version || version->hidden)
            continue;
        TRY(tree_rewind(history, &tree, number));
        json_t *value = version_json(history, version, &tree);
        AUTO_FREE char *text = value ? json_dumps(value, JSON_REAL_PRECISION(15)) : NULL;
        json_decref(value);
        if (!text)
            return -ENOMEM;
        printf("%s\n%s", shown++ ? "," : "", text);
    }
    puts(shown ? "\n]" : "]");
    return 0;
}

static int run_log(const struct invocation *call)
{
    uint64_t limit = 0;
    AUTO_HISTORY struct history *history = NULL;
    AUTO_BUF struct buf table = {0};
    TRY(flag_count(call, "limit", &limit));
    TRY(lookup_experiment(call->dir, &history, call->why));
    int result = call->json ? print_versions_json(history, limit)
                            : version_table_put(history, limit, use_colour(), &table);
    fputs(buf_text(&table), stdout);
    return result < 0 ? problem_with(call->why, result, "cannot list the versions") : EXIT_FINE;
}

const struct command COMMAND_LOG = {
    .name = "log",
    .summary = "list the versions, newest first",
    .details = "Lists the versions, newest first, with epoch, step, main metric, size and health.",
    .flags = (const struct flag[]){{"limit", "N", "only the newest N", 'n'}, {0}},
    .reports = true,
    .run = run_log,
};
