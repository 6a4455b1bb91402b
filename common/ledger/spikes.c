#include "ledger/spikes.h"

#include "ledger/descent.h"
#include "ledger/metric_names.h"
#include "ledger/metrics.h"
#include "ledger/spikes/loss_rule.h"
#include "ledger/spikes/weight_rule.h"

/* These keep the work linear: the saves that a branch shares with one that has been judged, and
 * those in a row that do not lead to it. */
#define SHARED_MAX ((size_t)2 * RISE_LOOKS_BACK)
#define PASSED_MAX 1024

/* One branch, oldest first. Those before `own` have been judged with a newer one. */
struct branch {
    struct history *history;
    VEC(struct version *) saves;
    size_t own;
};

typedef VEC(size_t) places;

/* Lower is better. The training loss comes first, since it does not rise with overfitting. */
static size_t unfitness(const char *name)
{
    return ((metric_split(name) < SPLIT_UNSAID) * 2 + !metric_is_loss(name)) * 1024 + strlen(name);
}

static const char *loss_of(const struct branch *branch)
{
    const char *chosen = NULL;
    size_t looked = 0;
    for (size_t i = branch->saves.count; i-- > 0 && looked < RISE_LOOKS_BACK; looked++)
        VEC_EACH (metric, &branch->saves.items[i]->metrics)
            if ((!chosen || unfitness(metric->name) < unfitness(chosen)) &&
                metric_shows_divergence(metric->name))
                chosen = metric->name;
    return chosen;
}

static double rate_of(const struct version *version)
{
    VEC_EACH (metric, &version->metrics)
        if (metric_is_learning_rate(metric->name))
            return metric->value;
    return NAN;
}

/* A save between two points of the series shares the fate of the earlier. */
static void mark(const struct branch *branch, const rises *found, const places *at, size_t from,
                 const char *metric)
{
    if (!at->count)
        return;
    VEC_EACH (rise, found) {
        bool recovered = rise->end < at->count;
        size_t first = at->items[rise->first];
        struct spike spike = {branch->saves.items[first]->number,
                              rise->of,
                              metric,
                              rise->usual,
                              rise->reached,
                              recovered,
                              rise->lasting && !recovered};
        for (size_t i = MAX(first, from);
             i < (recovered ? at->items[rise->end] : branch->saves.count); i++) {
            struct version *version = branch->saves.items[i];
            if (version_is_past_spike(version))
                continue;
            branch->history->spikes[version->number] = spike;
            version->spike = &branch->history->spikes[version->number];
        }
    }
}

/* As best.pt and last.pt of one epoch are, where they make two versions. */
static bool is_same_moment(const struct progress *a, const struct progress *b)
{
    return isnan(a->step) || isnan(b->step)
               ? a->epoch == b->epoch
               : a->step == b->step && !islessgreater(a->epoch, b->epoch);
}

/* `*told` becomes the number of saves up to the last that had a loss of its own. */
static int judge_by_loss(const struct branch *branch, size_t *told)
{
    const char *name = loss_of(branch);
    AUTO_VEC VEC(struct loss_point) points = {0};
    AUTO_VEC places at = {0};
    AUTO_VEC rises found = {0};
    for (size_t i = 0; name && i < branch->saves.count; i++) {
        const struct version *version = branch->saves.items[i];
        const struct metric *loss = version_metric(version, name);
        /* Trainer logs a loss of 0 once the weights are NaN, and that is no way back. */
        if (!loss || (version->finite == FINITE_NO && !isnan(loss->value)))
            continue;
        /* A loss that is logged less often than the model is saved comes several times. */
        if (!points.count || loss->value != VEC_LAST(&points)->loss)
            *told = i + 1;
        else if (is_same_moment(&version->progress, &branch->saves.items[*VEC_LAST(&at)]->progress))
            continue;
        TRY(VEC_PUSH(&points, (struct loss_point){loss->value, rate_of(version)}));
        TRY(VEC_PUSH(&at, i));
    }
    TRY(loss_rises_find(points.items, points.count, name && metric_split(name) < SPLIT_UNSAID,
                        &found));
    mark(branch, &found, &at, branch->own, name);
    return 0;
}

/* The weights may have come with an earlier version of its set. With NaNs they have no size. */
static const struct weight_sketch *sketch_of(const struct history *history,
                                             const struct version *version)
{
    const struct version *first = history_version(history, version->first);
    const struct version *holder = version->sketch || !first ? version : first;
    return holder->finite == FINITE_NO ? NULL : holder->sketch;
}

static int judge_by_weights(const struct branch *branch, size_t from)
{
    const struct weight_sketch *newest = NULL;
    AUTO_VEC VEC(struct weight_point) points = {0};
    AUTO_VEC places at = {0};
    AUTO_VEC rises found = {0};
    for (size_t i = branch->saves.count; i > from && !newest; i--)
        newest = sketch_of(branch->history, branch->saves.items[i - 1]);
    for (size_t i = 0; newest && i < branch->saves.count; i++) {
        const struct weight_sketch *sketch = sketch_of(branch->history, branch->saves.items[i]);
        const struct progress *progress = &branch->saves.items[i]->progress;
        if (!sketch || sketch->model != newest->model)
            continue;
        double count = isnan(progress->step) ? progress->epoch : progress->step;
        TRY(VEC_PUSH(&points, (struct weight_point){sketch, count}));
        TRY(VEC_PUSH(&at, i));
    }
    TRY(weight_rises_find(points.items, points.count, &found));
    /* What began while the loss was still told has been judged by that. */
    if (found.count && at.count && at.items[VEC_LAST(&found)->first] < from)
        found.count--;
    mark(branch, &found, &at, MAX(branch->own, from), NULL);
    return 0;
}

static bool same_run(const struct version *a, const struct version *b)
{
    return a && b && a->run && b->run && str_equal(a->run, b->run);
}

/* -1, 0 or 1, by the epoch and then the step; 0 also if they do not tell. */
static int compare_counts(const struct progress *a, const struct progress *b)
{
    int by_epoch = (a->epoch > b->epoch) - (a->epoch < b->epoch);
    return by_epoch ? by_epoch : (a->step > b->step) - (a->step < b->step);
}

/* A job may resume from an older file without a rollback, or start afresh over another's files.
 * Its loss is then higher than the last, and that is no spike. */
static bool leads_to(const struct history *history, const struct version *earlier,
                     const struct version *later)
{
    int order = compare_counts(&earlier->progress, &later->progress);
    if (order || same_run(earlier, later) || later->resumed)
        return order <= 0;
    /* Launches that save once each are taken to follow one another. */
    return !later->run || !earlier->run ||
           (map_get(&history->runs, earlier->run) == earlier &&
            !same_run(earlier, version_parent(history, earlier)));
}

static int gather(struct branch *branch, struct version *tip, bool *judged)
{
    struct version *child = NULL;
    size_t shared = 0, passed = 0;
    for (struct version *version = tip; version && shared < SHARED_MAX && passed < PASSED_MAX;
         version = version_parent(branch->history, version)) {
        if (version->incomplete || !version_is_save(version) ||
            (child && !leads_to(branch->history, version, child))) {
            passed++;
            continue;
        }
        passed = 0;
        shared += shared || judged[version->number];
        judged[version->number] = true;
        TRY(VEC_PUSH(&branch->saves, child = version));
        if (version->accepted)
            break;
    }
    for (size_t i = 0, last = branch->saves.count - 1; i < branch->saves.count / 2; i++)
        branch->saves.items[i] = TAKE(branch->saves.items[last - i], branch->saves.items[i]);
    branch->own = shared;
    return 0;
}

/* A rollback is as good as what it brought back, and as what it left in place. A version without
 * weights of its own has those of the one before. */
static void inherit(const struct history *history, struct version *version)
{
    const struct version *source = history_version(history, version->source),
                         *base = history_version(history, version->base);
    if (source)
        version->spike = base && version_is_past_spike(base) ? base->spike : source->spike;
    const struct version *before = source            ? (base ? NULL : source)
                                   : version->sketch ? NULL
                                   : version->first < version->number
                                       ? history_version(history, version->first)
                                   : version->metrics.count ? NULL
                                                            : version_parent(history, version);
    version->holds_nans = version->finite == FINITE_NO ||
                          (before && before->holds_nans && (source || version->measured));
}

int spikes_update(struct history *history)
{
    if (history->spikes_known)
        return 0;
    VEC_EACH (version, &history->versions)
        if (*version)
            (*version)->spike = NULL;
    free(history->spikes);
    history->spikes = calloc(history_count(history) + 1, sizeof *history->spikes);
    AUTO_FREE bool *judged = calloc(history_count(history) + 1, sizeof *judged);
    if (!history->spikes || !judged)
        return -ENOMEM;
    for (uint32_t number = history_count(history); number; number--) {
        struct version *tip = history_version(history, number);
        if (!tip || judged[number] || tip->incomplete || !version_is_save(tip))
            continue;
        struct branch branch = {.history = history};
        size_t told = 0;
        int result = gather(&branch, tip, judged);
        if (result == 0 && (result = judge_by_loss(&branch, &told)) == 0)
            result = judge_by_weights(&branch, told);
        VEC_FREE(&branch.saves);
        TRY(result);
    }
    VEC_EACH (version, &history->versions)
        if (*version)
            inherit(history, *version);
    history->spikes_known = true;
    return 0;
}
