/* ckptsafe log: the versions, newest first. */
#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "ledger/metrics.h"
#include "report/version_description.h"
#include "report/version_table.h"
#include "upkeep/remeasuring.h"

/* One version a line, written as it is made: the whole array can be far bigger than the history. */
static int print_versions_json(const struct history *history, uint64_t limit, const char *metric)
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
        if (metric)
            json_object_set_new(value, "metric",
                                version_metric_json(metric, version_metric_value(version, metric)));
        AUTO_FREE char *text = value ? json_dumps(value, JSON_REAL_PRECISION(15)) : NULL;
        json_decref(value);
        if (!text)
            return -ENOMEM;
        printf("%s\n%s", shown++ ? "," : "", text);
    }
    puts(shown ? "\n]" : "]");
    return 0;
}

static int find_metrics(const struct invocation *call, struct history *history, metric_names *shown)
{
    AUTO_VEC metric_series_list all = {0};
    if (!flag_value(call, "metric"))
        return 0;
    if (remeasure_versions(history, NULL) < 0 || metrics_list_series(history, 0, &all) < 0)
        return problem_say(call->why, "cannot list the metrics");
    VEC_EACH (given, &call->given) {
        if (!str_equal(given->name, "metric"))
            continue;
        const struct metric_series *series = metrics_find_series(&all, given->value, call->why);
        if (!series)
            return -ENOENT;
        if (shown->count == TABLE_METRICS_MAX || VEC_PUSH(shown, series->name) < 0)
            return invocation_refuse(call, "at most %d metrics fit in the table",
                                     TABLE_METRICS_MAX);
    }
    return 0;
}

static int run_log(const struct invocation *call)
{
    uint64_t limit = 0;
    AUTO_HISTORY struct history *history = NULL;
    AUTO_BUF struct buf table = {0};
    TRY(flag_count(call, "limit", &limit));
    TRY(lookup_experiment(call->dir, &history, call->why));
    TRY(lookup_find_spikes(history, call->why));
    AUTO_VEC metric_names shown = {0};
    TRY(find_metrics(call, history, &shown));
    int result = call->json ? print_versions_json(history, limit, shown.count ? *shown.items : NULL)
                 : shown.count
                     ? version_table_put_metrics(history, &shown, limit, use_colour(), &table)
                     : version_table_put(history, limit, use_colour(), &table);
    fputs(buf_text(&table), stdout);
    return result < 0 ? problem_with(call->why, result, "cannot list the versions") : EXIT_FINE;
}

const struct command COMMAND_LOG = {
    .name = "log",
    .summary = "list the versions, newest first",
    .details = "Lists the versions, newest first, with epoch, step, main metric, size and health.\n"
               "`show` lists all the metrics of a version.",
    .flags = (const struct flag[]){{"limit", "N", "only the newest N", 'n'},
                                   {"metric", "NAME",
                                    "show this metric; it may be given several times", 'm'},
                                   {0}},
    .reports = true,
    .run = run_log,
};
