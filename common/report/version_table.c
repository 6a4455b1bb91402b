#include "report/version_table.h"

#include "fold/live_files.h"
#include "ledger/best.h"
#include "ledger/refs.h"
#include "ledger/spikes.h"
#include "sys/clock.h"

#include <math.h>
#include <stdio.h>

#define SPARK_WIDTH 60
#define HEADING_WIDTH 24
#define DIM "\033[2m"
#define RED "\033[31m"
#define GREEN "\033[32m"
#define YELLOW "\033[33m"
#define PLAIN "\033[0m"

enum { VERSION, AGE, EPOCH, STEP, METRIC, SIZE = METRIC + TABLE_METRICS_MAX, HEALTH, COLUMNS };

struct row {
    const struct version *version;
    struct short_text cells[COLUMNS];
};

struct short_text version_table_age(int64_t since)
{
    static const struct {
        int64_t seconds, below;
        char unit;
    } UNITS[] = {{1, 120, 's'}, {60, 120, 'm'}, {3600, 48, 'h'}, {86400, INT64_MAX, 'd'}};
    int64_t seconds = MAX(0, clock_wall() - since) / SECOND;
    size_t unit = 0;
    while (seconds / UNITS[unit].seconds >= UNITS[unit].below)
        unit++;
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%lld%c", (long long)(seconds / UNITS[unit].seconds),
             UNITS[unit].unit);
    return out;
}

static const char *health_of(const struct version *version)
{
    if (version->damaged || version->incomplete)
        return version->damaged ? "damaged" : "incomplete";
    if (version->finite != FINITE_NO && version_is_past_spike(version))
        return "spike";
    return version->finite == FINITE_YES        ? "finite"
           : version->finite == FINITE_NO       ? "NaN/Inf"
           : version->finite == FINITE_OLD_NANS ? "old NaN"
                                                : "-";
}

static double metric_of(const struct version *version, const char *name)
{
    return version_metric(version, name)                    ? version_metric_value(version, name)
           : str_equal(version->progress.metric_name, name) ? version->progress.metric
                                                            : NAN;
}

static struct row row_of(const struct version *version, const metric_names *shown)
{
    struct row row = {version,
                      {[AGE] = version_table_age(version->time),
                       [EPOCH] = ref_number(version->progress.epoch),
                       [STEP] = ref_number(version->progress.step),
                       [SIZE] = text_size(version->size)}};
    snprintf(row.cells[VERSION].text, sizeof row.cells[0], "v%u", version->number);
    snprintf(row.cells[HEALTH].text, sizeof row.cells[0], "%s", health_of(version));
    for (size_t i = 0; i < shown->count; i++) {
        double value = metric_of(version, shown->items[i]);
        snprintf(row.cells[METRIC + i].text, sizeof row.cells[0], isnan(value) ? "-" : "%.4g",
                 value);
    }
    return row;
}

static void put_cells(struct buf *out, const struct row *row, const size_t widths[],
                      const char *health_colour)
{
    static const char SPACES[] = "                                  ";
    for (int column = 0; column < COLUMNS; column++) {
        const char *text = row->cells[column].text;
        bool left = column == VERSION || column == HEALTH,
             coloured = column == HEALTH && health_colour;
        if (!widths[column])
            continue;
        size_t padding = widths[column] - strlen(text);
        buf_add(out, SPACES, left ? 0 : padding);
        buf_puts(out, coloured ? health_colour : "");
        buf_puts(out, text);
        buf_puts(out, coloured ? PLAIN : "");
        buf_add(out, SPACES, (left ? padding : 0) + 2);
    }
}

static void put_files(struct buf *out, const struct version *version)
{
    const struct entry *first = NULL;
    size_t count = 0;
    VEC_EACH (entry, &version->changes)
        if (version->kind == VERSION_DELETE ? (*entry)->type == ENTRY_GONE
                                            : (*entry)->type == ENTRY_FILE) {
            first = !first || (first->minor && !(*entry)->minor) ? *entry : first;
            count++;
        }
    if (first)
        text_escape(out, first->track->path);
    if (count > 1)
        buf_printf(out, " +%zu", count - 1);
}

static void put_notes(struct buf *out, const struct history *history, const struct version *version,
                      bool colour)
{
    if (version->kind == VERSION_ROLLBACK || version->kind == VERSION_RECOVERY) {
        buf_puts(out, VERSION_KINDS[version->kind]);
        if (version->source)
            buf_printf(out, "%s to v%u", version->base ? " of some files" : "", version->source);
    } else {
        buf_puts(out, version->kind == VERSION_ADOPT    ? "found "
                      : version->kind == VERSION_DELETE ? "deleted "
                                                        : "");
        put_files(out, version);
    }
    VEC_EACH (tag, &history->tags)
        if (tag->version == version->number) {
            buf_printf(out, " %s[", colour ? YELLOW : "");
            text_escape(out, tag->name);
            buf_printf(out, "]%s", colour ? PLAIN : "");
        }
    if (version->lacks_optimizer)
        buf_puts(out, " (no optimizer)");
    if (live_holds_version(history, version))
        buf_puts(out, colour ? " " GREEN "(live)" PLAIN : " (live)");
    buf_puts(out, "\n");
}

/* Oldest first. A long history is sampled. */
static void put_sparkline(struct buf *out, const struct row *rows, size_t count, const char *metric,
                          bool first)
{
    static const char *const BARS[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    AUTO_VEC VEC(double) values = {0};
    double low = INFINITY, high = -INFINITY;
    for (const struct row *row = rows + count; row-- > rows;) {
        double value = metric_of(row->version, metric);
        if (!isnan(value) && !row->version->source && VEC_PUSH(&values, value) == 0) {
            low = fmin(low, value);
            high = fmax(high, value);
        }
    }
    if (values.count < 2)
        return;
    buf_puts(out, first ? "\n" : "");
    text_escape(out, metric);
    buf_printf(out, "  %.4g ", values.items[0]);
    for (size_t i = 0, width = MIN(values.count, SPARK_WIDTH); i < width; i++) {
        double share = (values.items[i * (values.count - 1) / (width - 1)] - low) / (high - low);
        buf_puts(out, BARS[share > 0 ? (int)(fmin(share, 1) * 7 + 0.5) : 0]);
    }
    buf_printf(out, " %.4g\n", *VEC_LAST(&values));
}

static struct row heading_row(const metric_names *shown)
{
    struct row row = {
        NULL,
        {{"VERSION"}, {"AGE"}, {"EPOCH"}, {"STEP"}, [SIZE] = {"SIZE"}, [HEALTH] = {"HEALTH"}}};
    for (size_t column = 0; column < shown->count; column++) {
        const char *name = shown->items[column];
        char *text = row.cells[METRIC + column].text;
        for (size_t i = 0; name[i] && i < HEADING_WIDTH; i++)
            text[i] = name[i] >= 'a' && name[i] <= 'z'  ? (char)(name[i] - 32)
                      : name[i] > ' ' && name[i] < 0x7f ? name[i]
                                                        : '_';
    }
    return row;
}

/* The newest version's main metric, and the one that `best` goes by. */
static int choose_metrics(const struct history *history, metric_names *shown)
{
    struct best_measure measure;
    AUTO_BUF struct buf why = {0};
    best_measure_choose(history, 0, NULL, &measure, &why);
    for (uint32_t number = history_count(history); number && !shown->count; number--) {
        const struct version *version = history_kept(history, number);
        if (!version || version->hidden || isnan(version->progress.metric))
            continue;
        const char *name = version->progress.metric_name;
        bool renamed = measure.name && !version_metric(version, name) &&
                       version_metric_value(version, measure.name) == version->progress.metric;
        TRY(VEC_PUSH(shown, renamed ? measure.name : name));
    }
    return measure.name && measure.direction &&
                   !(shown->count && str_equal(*shown->items, measure.name))
               ? VEC_PUSH(shown, measure.name)
               : 0;
}

int version_table_put_metrics(const struct history *history, const metric_names *shown,
                              uint64_t limit, bool colour, struct buf *out)
{
    AUTO_VEC VEC(struct row) rows = {0};
    for (uint32_t number = history_count(history); number && !(limit && rows.count == limit);
         number--) {
        const struct version *version = history_kept(history, number);
        if (version && !version->hidden)
            TRY(VEC_PUSH(&rows, row_of(version, shown)));
    }
    if (!rows.count) {
        buf_puts(out, "no versions yet\n");
        return out->error;
    }
    struct row top = heading_row(shown);
    size_t widths[COLUMNS];
    for (int column = 0; column < COLUMNS; column++) {
        widths[column] = strlen(top.cells[column].text);
        for (size_t i = 0; widths[column] && i < rows.count; i++)
            widths[column] = MAX(widths[column], strlen(rows.items[i].cells[column].text));
    }
    buf_puts(out, colour ? DIM : "");
    put_cells(out, &top, widths, NULL);
    buf_puts(out, colour ? "WHAT" PLAIN "\n" : "WHAT\n");
    VEC_EACH (row, &rows) {
        const struct version *version = row->version;
        bool bad = version->damaged || version->incomplete || version->finite == FINITE_NO ||
                   version_is_past_spike(version);
        put_cells(out, row, widths,
                  !colour                         ? NULL
                  : bad                           ? RED
                  : version->finite == FINITE_YES ? GREEN
                                                  : DIM);
        put_notes(out, history, version, colour);
    }
    size_t end = out->length;
    VEC_EACH (name, shown)
        put_sparkline(out, rows.items, rows.count, *name, out->length == end);
    return out->error;
}

int version_table_put(const struct history *history, uint64_t limit, bool colour, struct buf *out)
{
    AUTO_VEC metric_names shown = {0};
    TRY(choose_metrics(history, &shown));
    return version_table_put_metrics(history, &shown, limit, colour, out);
}
