#include "ledger/metrics.h"

#include "ledger/descent.h"
#include "store/problem.h"

#include <strings.h>

#define NAMES_SHOWN 24

const struct metric *metrics_find(const metrics *list, const char *name)
{
    VEC_EACH (metric, list)
        if (str_equal(metric->name, name))
            return metric;
    return NULL;
}

int metrics_add(metrics *list, struct metric metric)
{
    metric.value = isfinite(metric.value) ? metric.value : NAN;
    return list->count == METRICS_MAX || metrics_find(list, metric.name) ? 0
                                                                         : VEC_PUSH(list, metric);
}

double version_metric_value(const struct version *version, const char *name)
{
    const struct metric *metric = version_metric(version, name);
    return metric ? metric->value : NAN;
}

int metrics_list_series(const struct history *history, uint32_t experiment,
                        metric_series_list *list)
{
    AUTO_MAP struct map places = {0}; /* plus one */
    for (uint32_t number = history_count(history); number; number--) {
        const struct version *version = history_version(history, number);
        if (!version || !version_is_save(version) ||
            (experiment ? version->experiment != experiment : version->hidden))
            continue;
        VEC_EACH (metric, &version->metrics) {
            size_t place = (uintptr_t)map_get(&places, metric->name);
            if (!place) {
                TRY(VEC_PUSH(list, (struct metric_series){metric->name, .stated = metric->stated}));
                TRY(map_put(&places, metric->name, (void *)(place = list->count))); // NOLINT
            }
            list->items[place - 1].count += !isnan(metric->value);
        }
    }
    return 0;
}

const struct metric_series *metrics_find_series(const metric_series_list *list, const char *typed,
                                                struct buf *why)
{
    const struct metric_series *found = NULL;
    AUTO_BUF struct buf names = {0};
    VEC_EACH (series, list) {
        if (str_equal(series->name, typed) || (!found && strcasecmp(series->name, typed) == 0))
            found = series;
        if (series < list->items + NAMES_SHOWN)
            buf_printf(&names, "%s%s", names.length ? ", " : "", series->name);
    }
    if (!found) {
        problem_say(why, "no version has a metric '%s'", typed);
        problem_hint(why, "%s%s%s",
                     list->count ? "these were saved: " : "no metric was saved with any of them",
                     buf_text(&names), list->count > NAMES_SHOWN ? ", ..." : "");
    }
    return found;
}
