#include "report/page/layer_view.h"

#include "formats/tensors/sampling.h"
#include "report/page/layer_tensors.h"
#include "report/page/layer_versions.h"

struct sample {
    size_t count, non_finite;
    double values[TENSOR_SAMPLE_MAX];
};

/* One version's samples, by row. */
struct samples {
    const struct layer_tensors *tensors;
    const struct version *version;
    struct sample rows[LAYER_TENSORS_MAX];
};

struct cell {
    double change; /* NAN if it is unknown */
    bool non_finite;
};

struct view {
    struct history *history;
    struct layer_versions versions;
    struct layer_tensors tensors;
    struct samples samples[2];
    size_t usual_non_finite[LAYER_TENSORS_MAX]; /* in the last sound version, as a mask has */
    struct cell cells[LAYER_TENSORS_MAX][LAYER_VERSIONS_MAX];
};

static void view_cleanup(struct view **view)
{
    if (*view) {
        VEC_FREE(&(*view)->versions.chosen);
        layer_tensors_free(&(*view)->tensors);
    }
    free(*view);
}

static int take_sample(const struct weight *weight, void *context)
{
    struct samples *samples = context;
    const struct layer *layer = layer_tensors_find(samples->tensors, weight);
    struct sample *sample = layer && layer->row ? &samples->rows[layer->row - 1] : NULL;
    if (!sample || sample->count)
        return 0;
    ssize_t count = tensor_sample(weight->source, weight->tensor, sample->values);
    sample->count = MAX(count, 0);
    for (size_t i = 0; i < sample->count; i++)
        sample->non_finite += !isfinite(sample->values[i]);
    return 0;
}

/* `version` may be NULL. */
static int take_samples(struct view *view, const struct version *version, struct samples *samples)
{
    if (samples->version == version)
        return 0;
    memset(samples, 0, sizeof *samples);
    samples->tensors = &view->tensors;
    samples->version = version;
    return version ? weights_visit(view->history, version, take_sample, samples) : 0;
}

/* As `diff` has it, over the elements that are finite in both. From all zeros it is 1. */
static double relative_change(const struct sample *before, const struct sample *after)
{
    double size = 0, moved = 0;
    size_t compared = 0;
    for (size_t i = 0; before->count == after->count && i < after->count; i++) {
        double was = before->values[i], step = after->values[i] - was;
        if (!isfinite(step))
            continue;
        size += was * was;
        moved += step * step;
        compared++;
    }
    return !compared ? NAN : size > 0 ? sqrt(moved / size) : moved > 0;
}

/* A column's own samples are often those that the next is compared with. */
static int fill_column(struct view *view, size_t column)
{
    struct samples *before = &view->samples[column % 2], *now = &view->samples[1 - column % 2];
    const struct version *version =
        history_version(view->history, view->versions.chosen.items[column]);
    TRY(take_samples(view, layer_version_before(view->history, version), before));
    TRY(take_samples(view, version, now));
    for (size_t row = 0; row < view->tensors.rows; row++) {
        if (before->version && finiteness_is_sound(before->version->finite))
            view->usual_non_finite[row] = before->rows[row].non_finite;
        view->cells[row][column] =
            (struct cell){relative_change(&before->rows[row], &now->rows[row]),
                          version->finite == FINITE_NO &&
                              now->rows[row].non_finite > view->usual_non_finite[row]};
    }
    return 0;
}

static json_t *row_json(const struct view *view, const struct layer *layer)
{
    json_t *changes = json_array(), *non_finite = json_array();
    for (size_t column = 0; column < view->versions.chosen.count; column++) {
        const struct cell *cell = &view->cells[layer->row - 1][column];
        uint32_t number = view->versions.chosen.items[column];
        json_array_append_new(changes, json_figure(cell->change));
        if (cell->non_finite || (layer->non_finite && number == view->versions.first_nan))
            json_array_append_new(non_finite, json_integer(number));
    }
    return json_pack("{so so so so so}", "name", json_text(layer->name), "path",
                     json_text(layer->path), "elements", json_figure((double)layer->elements),
                     "change", changes, "non_finite", non_finite);
}

static json_t *columns_json(const struct view *view)
{
    json_t *columns = json_array();
    VEC_EACH (number, &view->versions.chosen) {
        const struct version *before =
            layer_version_before(view->history, history_version(view->history, *number));
        json_array_append_new(columns,
                              json_pack("{so so}", "version", json_ordinal(*number), "since",
                                        json_ordinal(before ? before->number : 0)));
    }
    return columns;
}

static json_t *search_json(const struct view *view)
{
    json_int_t found = 0, read_whole = 0;
    VEC_EACH (layer, &view->tensors.all) {
        found += (*layer)->non_finite > 0;
        read_whole += (*layer)->read_whole;
    }
    return view->versions.first_nan
               ? json_pack("{so sI sI}", "version", json_ordinal(view->versions.first_nan),
                           "tensors", found, "read_whole", read_whole)
               : json_null();
}

static json_t *view_json(const struct view *view)
{
    json_t *rows = json_array();
    VEC_EACH (layer, &view->tensors.all)
        if ((*layer)->row)
            json_array_append_new(rows, row_json(view, *layer));
    return json_pack("{so sI so sI sI si so}", "versions", columns_json(view), "of_versions",
                     (json_int_t)view->versions.of, "tensors", rows, "of_tensors",
                     (json_int_t)view->tensors.all.count, "files_unopened",
                     (json_int_t)view->tensors.files_unopened, "sample", TENSOR_SAMPLE_MAX,
                     "first_non_finite", search_json(view));
}

/* The tensors are those of the version that went non-finite, or else of the newest that has any. */
static int choose_tensors(struct view *view)
{
    const struct version *first_nan = history_version(view->history, view->versions.first_nan);
    if (first_nan)
        TRY(layer_tensors_choose(view->history, first_nan, &view->tensors));
    for (size_t i = view->versions.chosen.count; !view->tensors.rows && i-- > 0;)
        TRY(layer_tensors_choose(view->history,
                                 history_version(view->history, view->versions.chosen.items[i]),
                                 &view->tensors));
    return 0;
}

json_t *layer_view_json(struct history *history, uint32_t experiment, const version_numbers *wanted)
{
    CLEANUP(view_cleanup) struct view *view = calloc(1, sizeof *view);
    if (!view)
        return NULL;
    view->history = history;
    if (layer_versions_choose(history, experiment, wanted, &view->versions) < 0 ||
        choose_tensors(view) < 0)
        return NULL;
    if (!view->tensors.rows)
        return json_null();
    for (size_t column = 0; column < view->versions.chosen.count; column++)
        if (fill_column(view, column) < 0)
            return NULL;
    return view_json(view);
}
