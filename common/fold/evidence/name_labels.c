#include "fold/evidence/name_labels.h"

#include "fold/evidence/name_numbers.h"
#include "sets/parts.h"

#define VERSIONS_SEARCHED 32
#define SAVES_COMPARED 8
/* Nobody waits longer than this many epochs between two saves. */
#define EPOCHS_APART_MAX 50
/* A number that is this many rises high did not start from zero: it is an id or a clock. */
#define RISES_MAX 5000

/* An earlier save of the same series. */
struct earlier_save {
    struct name_numbers numbers;
    int64_t time;
    const struct version *version; /* NULL if it is in none yet */
};

struct numbered_series {
    struct name_numbers now;
    struct earlier_save earlier[SAVES_COMPARED]; /* the latest first */
    size_t count;
    bool overwrites_own; /* its process had saved this very name before */
};

static struct name_numbers numbers_of(const struct history *history, const char *path)
{
    return name_numbers_of(path + (history->numbering ? numbered_folder_of(path, true) : 0));
}

static bool is_of_series(const struct numbered_series *series, const struct name_numbers *numbers)
{
    return numbers->shape == series->now.shape && numbers->count == series->now.count;
}

/* Files that were saved together follow nothing but their own namesakes, so a version gives one. */
static void add_from_version(const struct history *history, const struct version *version,
                             const char *path, struct numbered_series *series)
{
    struct earlier_save chosen = {0};
    VEC_EACH (each, &version->changes) {
        const struct entry *entry = *each;
        if (entry->type != ENTRY_FILE)
            continue;
        struct earlier_save save = {
            numbers_of(history, entry->track->path),
            str_equal(entry->track->path, path) ? INT64_MAX : entry->stamp.mtime, version};
        if (is_of_series(series, &save.numbers) && (!chosen.version || save.time >= chosen.time))
            chosen = save;
    }
    if (chosen.version)
        series->earlier[series->count++] = chosen;
}

static void add_found(const struct history *history, const struct change *change,
                      const changes *found, struct numbered_series *series)
{
    for (int64_t before = change->entry.stamp.mtime; series->count < SAVES_COMPARED;) {
        struct earlier_save latest = {.time = INT64_MIN};
        VEC_EACH (other, found) {
            int64_t time = other->entry.stamp.mtime;
            if (other->entry.type != ENTRY_FILE || time >= before || time <= latest.time)
                continue;
            struct earlier_save save = {numbers_of(history, other->path), .time = time};
            latest = is_of_series(series, &save.numbers) ? save : latest;
        }
        if (latest.time == INT64_MIN)
            return;
        series->earlier[series->count++] = latest;
        before = latest.time;
    }
}

static void find_earlier(const struct history *history, const struct change *change,
                         const changes *found, struct numbered_series *series)
{
    const struct entry *replaced = track_now(history_track(history, change->path));
    series->overwrites_own = replaced && replaced->act_summary.process &&
                             replaced->act_summary.process == change->entry.act_summary.process;
    if (found)
        add_found(history, change, found, series);
    for (uint32_t back = 0; back < VERSIONS_SEARCHED && series->count < SAVES_COMPARED; back++) {
        const struct version *version = history_version(history, history_count(history) - back);
        if (version && version->kind <= VERSION_ADOPT)
            add_from_version(history, version, change->path, series);
    }
}

static int64_t earlier_value(const struct numbered_series *series, size_t save, size_t place)
{
    return series->earlier[save].numbers.items[place].value;
}

/* A counter goes up from 0 or 1 in even strides. An odd stride must be seen twice, or resnet_18 and
 * resnet_34 would pass. */
static bool rises_like_counter(const struct numbered_series *series, size_t place)
{
    int64_t value = series->now.items[place].value, last = earlier_value(series, 0, place);
    int64_t rise = value - last;
    if (rise <= 0 || series->overwrites_own)
        return false;
    if (series->now.items[place].unit)
        return true;
    bool round = rise <= 10 || rise % 5 == 0;
    bool repeated = series->count > 1 && last - earlier_value(series, 1, place) == rise;
    return (round || repeated) && (value + 1) % rise <= 2 && value / rise <= RISES_MAX;
}

/* Beside a number that changes, one that does not is a depth or a size. */
static bool stands_while_others_move(const struct numbered_series *series, size_t place)
{
    bool any_moved = false;
    for (size_t i = 0; i < series->now.count; i++)
        any_moved |= series->now.items[i].value != earlier_value(series, 0, i);
    return any_moved && series->now.items[place].value == earlier_value(series, 0, place);
}

/* UNIT_UNSAID if the number does not behave as a count. */
static enum count_unit unit_by_behaviour(const struct numbered_series *series, size_t place)
{
    const struct name_number *number = &series->now.items[place];
    if (!series->count || stands_while_others_move(series, place))
        return UNIT_UNSAID;
    const struct version *version = series->earlier->version;
    int64_t last = earlier_value(series, 0, place);
    /* A run may resume from an earlier save, but does not take turns between two names. */
    if (version && !(series->overwrites_own && number->value < last)) {
        if (version->progress.step == (double)last && number->unit != UNIT_EPOCH &&
            (number->unit || version->progress.epoch != (double)last))
            return UNIT_STEP;
        if (version->progress.epoch == (double)last)
            return UNIT_EPOCH;
    }
    if (!rises_like_counter(series, place))
        return UNIT_UNSAID;
    return number->unit                              ? number->unit
           : number->value - last > EPOCHS_APART_MAX ? UNIT_STEP
                                                     : UNIT_EPOCH;
}

/* A guess at the unit gives way where the other label already has that value. */
static bool fill_count(struct progress *progress, enum count_unit unit, int64_t value, bool stated)
{
    double *own = unit == UNIT_EPOCH ? &progress->epoch : &progress->step;
    double other = unit == UNIT_EPOCH ? progress->step : progress->epoch;
    if (!unit || !isnan(*own) || (!stated && other == (double)value))
        return false;
    *own = (double)value;
    return true;
}

static void label_earlier(struct history *history, const struct numbered_series *series,
                          size_t place, enum count_unit unit)
{
    int64_t later = series->now.items[place].value;
    for (size_t i = 0; i < series->count && series->earlier[i].version; i++) {
        const struct version *version = series->earlier[i].version;
        struct progress progress = version->progress;
        int64_t value = earlier_value(series, i, place);
        if (value > later || !fill_count(&progress, unit, value, false) ||
            stage_progress(history, version->number, &progress) < 0)
            return;
        later = value;
    }
}

bool name_labels_fill(struct history *history, const struct change *change, const changes *found,
                      struct progress *progress)
{
    struct numbered_series series = {.now = numbers_of(history, change->path)};
    bool doubts = false;
    progress_fill(progress, &series.now.score);
    for (const struct name_number *number = series.now.items;
         number < series.now.items + series.now.count; number++) {
        doubts |= !number->sure;
        if (number->sure)
            fill_count(progress, number->unit, number->value, number->unit == UNIT_STEP);
    }
    if (!doubts || (!isnan(progress->epoch) && !isnan(progress->step)))
        return false;
    find_earlier(history, change, found, &series);
    for (size_t place = 0; place < series.now.count; place++) {
        const struct name_number *number = &series.now.items[place];
        enum count_unit unit = number->sure ? UNIT_UNSAID : unit_by_behaviour(&series, place);
        if (fill_count(progress, unit, number->value, false))
            label_earlier(history, &series, place, unit);
    }
    return true;
}
