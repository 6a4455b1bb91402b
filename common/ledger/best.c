#include "ledger/best.h"

#include "ledger/descent.h"
#include "ledger/metric_names.h"
#include "store/config.h"
#include "store/problem.h"
#include "sys/text.h"

#include <strings.h>

size_t best_split_direction(const char *asked, int *direction)
{
    const char *colon = strrchr(asked, ':');
    *direction = !colon ? 0 : strcasecmp(colon, ":min") == 0 ? -1 : strcasecmp(colon, ":max") == 0;
    return *direction ? (size_t)(colon - asked) : strlen(asked);
}

static int direction_of(const struct metric_series *series)
{
    return series->stated ? series->stated : metric_direction(series->name);
}

static bool is_validation_loss(const char *name)
{
    return metric_is_loss(name) && metric_split(name) == SPLIT_VALIDATION &&
           !metric_is_record(name);
}

/* Lower is likelier. What only one save has would crown that one. */
static size_t unlikeliness(const struct metric_series *series)
{
    const char *name = series->name;
    const bool faults[] = {!direction_of(series) && !strcasestr(name, "metric") &&
                               !strcasestr(name, "score"),
                           series->count < 2,
                           !is_validation_loss(name),
                           !series->stated,
                           !direction_of(series),
                           metric_is_record(name)};
    size_t rank = 0;
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        rank = 2 * rank + faults[i];
    return ((rank * 4 + metric_split(name)) * 2 + !metric_is_loss(name)) * 1024 + strlen(name);
}

static const struct metric_series *likeliest(const metric_series_list *list, struct buf *why)
{
    const struct metric_series *chosen = NULL;
    VEC_EACH (series, list)
        if (series->count && !metric_is_learning_rate(series->name) &&
            (!chosen || unlikeliness(series) < unlikeliness(chosen)))
            chosen = series;
    if (!chosen) {
        problem_say(why, "no version is the best: none was saved with a metric");
        problem_hint(why, "save a number such as val_loss in the checkpoint, in a JSON file beside "
                          "it or in its name");
    }
    return chosen;
}

static const char *metric_of_job(const struct history *history, uint32_t experiment)
{
    for (uint32_t number = history_count(history); number; number--) {
        const struct version *version = history_version(history, number);
        if (version && version->kind == VERSION_SAVE && version->origin &&
            (experiment ? version->experiment == experiment : !version->hidden))
            return version->origin->limits.metric;
    }
    return NULL;
}

static int refuse_direction(const char *name, struct buf *why)
{
    AUTO_BUF struct buf word = {0};
    text_quote(&word, name);
    problem_say(why, "the name '%s' does not say whether lower or higher is better", name);
    problem_hint(why,
                 "say best:%s:min or best:%s:max, or store it with `ckptsafe config metric "
                 "%s:min` or `:max`",
                 buf_text(&word), buf_text(&word), buf_text(&word));
    return -EINVAL;
}

/* The direction that NAME[:min|max] gives to this name. `text` may be NULL. */
static int direction_given(const char *text, const char *name)
{
    int direction;
    size_t length = text ? best_split_direction(text, &direction) : 0;
    return length && length == strlen(name) && strncasecmp(text, name, length) == 0 ? direction : 0;
}

int best_measure_choose(const struct history *history, uint32_t experiment, const char *asked,
                        struct best_measure *measure, struct buf *why)
{
    AUTO_VEC metric_series_list list = {0};
    AUTO_CONFIG struct config config = config_load(&history->store);
    const char *of_job = metric_of_job(history, experiment), *stored = config.parsed.limits.metric;
    const char *sources[] = {asked, of_job, stored}, *named = asked    ? asked
                                                              : of_job ? of_job
                                                                       : stored;
    *measure = (struct best_measure){0};
    AUTO_FREE char *name =
        named ? strndup(named, best_split_direction(named, &measure->direction)) : NULL;
    if ((named && !name) || metrics_list_series(history, experiment, &list) < 0)
        return problem_with(why, -ENOMEM, "cannot list the metrics");
    const struct metric_series *series =
        name ? metrics_find_series(&list, name, why) : likeliest(&list, why);
    if (!series)
        return -ENOENT;
    measure->name = series->name;
    measure->reason = asked                              ? NULL
                      : of_job                           ? "its job's metric"
                      : stored                           ? "the configured metric"
                      : is_validation_loss(series->name) ? "the validation loss"
                                                         : "the likeliest metric";
    for (size_t i = 0; i < COUNT_OF(sources) && !measure->direction; i++)
        measure->direction = direction_given(sources[i], series->name);
    measure->direction = measure->direction ? measure->direction : direction_of(series);
    return measure->direction ? 0 : refuse_direction(series->name, why);
}

struct ranked {
    double cost;
    uint32_t number;
};

static int compare_ranked(const void *a, const void *b)
{
    const struct ranked *left = a, *right = b;
    return left->cost != right->cost
               ? (left->cost < right->cost ? -1 : 1)
               : (left->number > right->number) - (left->number < right->number);
}

/* A rollback stands in for its source once that is pruned. */
static bool may_be_best(const struct history *history, struct version *version, uint32_t experiment)
{
    if (version->pruned || version->incomplete || version->damaged ||
        version->finite == FINITE_NO ||
        (experiment ? version->experiment != experiment : version->hidden))
        return false;
    const struct version *save = version_save_behind(history, version);
    return save && version_is_save(save) && (save == version || save->pruned);
}

int best_versions(const struct history *history, uint32_t experiment,
                  const struct best_measure *measure, uint64_t count, version_numbers *best)
{
    AUTO_VEC VEC(struct ranked) all = {0};
    VEC_EACH (version, &history->versions) {
        if (!*version || !may_be_best(history, *version, experiment))
            continue;
        double value = version_metric_value(*version, measure->name);
        if (!isnan(value))
            TRY(VEC_PUSH(&all, (struct ranked){-measure->direction * value, (*version)->number}));
    }
    VEC_SORT(&all, compare_ranked);
    for (size_t i = 0; i < MIN(count, all.count); i++)
        TRY(VEC_PUSH(best, all.items[i].number));
    return 0;
}

static int find_best(const struct history *history, const char *asked, struct best_measure *measure,
                     struct version **version, struct buf *why)
{
    AUTO_VEC version_numbers best = {0};
    TRY(best_measure_choose(history, 0, asked, measure, why));
    if (best_versions(history, 0, measure, 1, &best) < 0) {
        problem_with(why, -ENOMEM, "cannot compare the versions");
        return -ENOMEM;
    }
    if ((*version = best.count ? history_version(history, best.items[0]) : NULL))
        return 0;
    problem_say(why, "no version is the best: none that is kept, complete and finite has '%s'",
                measure->name);
    return -ENOENT;
}

struct version *best_of(const struct history *history, struct best_measure *measure)
{
    AUTO_BUF struct buf why = {0};
    struct version *version = NULL;
    find_best(history, NULL, measure, &version, &why);
    return version;
}

int best_resolve(const struct history *history, const char *asked, struct version **version,
                 struct buf *why)
{
    struct best_measure measure;
    TRY(find_best(history, asked, &measure, version, why));
    problem_say(why, "best is v%u, with %s %g (%s%s%s)", (*version)->number, measure.name,
                version_metric_value(*version, measure.name), measure.reason ? measure.reason : "",
                measure.reason ? "; " : "", metric_direction_text(measure.direction));
    return 0;
}
