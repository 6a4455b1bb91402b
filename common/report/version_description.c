#include "report/version_description.h"

#include "fold/live_files.h"
#include "ledger/dropped_state.h"
#include "ledger/last_good.h"
#include "ledger/refs.h"
#include "sys/clock.h"

#include <math.h>
#include <stdio.h>

struct short_text version_time(const struct version *version)
{
    struct short_text out = {""};
    struct tm parts;
    time_t seconds = timespec_of(version->time).tv_sec;
    if (gmtime_r(&seconds, &parts))
        strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return out;
}

struct version_label version_label(const struct version *version)
{
    struct version_label out;
    bool epoch = !isnan(version->progress.epoch), step = !isnan(version->progress.step);
    if (epoch && step)
        snprintf(out.text, sizeof out.text, "v%u (epoch %s, step %s)", version->number,
                 ref_number(version->progress.epoch).text, ref_number(version->progress.step).text);
    else if (epoch || step)
        snprintf(out.text, sizeof out.text, "v%u (%s %s)", version->number,
                 epoch ? "epoch" : "step",
                 ref_number(epoch ? version->progress.epoch : version->progress.step).text);
    else
        snprintf(out.text, sizeof out.text, "v%u", version->number);
    return out;
}

static json_t *entries_json(const struct history *history, const struct tree *tree,
                            enum entry_type type)
{
    json_t *list = json_array();
    VEC_EACH (each, &tree->entries) {
        const struct entry *entry = *each;
        if (entry->type != type)
            continue;
        json_t *path = json_text(tree_path(history, entry));
        json_array_append_new(
            list,
            type == ENTRY_FILE
                ? json_pack("{so sI ss sb}", "path", path, "size", (json_int_t)entry->stamp.size,
                            "xxh128", hash_text(entry->hash).text, "optimizer_dropped",
                            entry_lacks_optimizer(entry))
                : json_pack("{so so}", "path", path, "target", json_text(entry->link)));
    }
    return list;
}

json_t *version_metric_json(const char *name, double value)
{
    return isnan(value)
               ? json_null()
               : json_pack("{so so}", "name", json_text(name), "value", json_figure(value));
}

json_t *version_metrics_json(const struct version *version)
{
    json_t *values = json_object();
    VEC_EACH (metric, &version->metrics) {
        json_t *name = json_text(metric->name);
        json_object_set_new(values, json_string_value(name), json_figure(metric->value));
        json_decref(name);
    }
    return values;
}

static json_t *spike_json(const struct spike *spike)
{
    static const char *const KINDS[] = {"loss", "weight-size", "weight-change"};
    return !spike ? json_null()
                  : json_pack("{sI ss so so so sb sb}", "first", (json_int_t)spike->first, "of",
                              KINDS[spike->of], "metric", json_text(spike->metric), "usual",
                              json_figure(spike->usual), "reached", json_figure(spike->reached),
                              "recovered", spike->recovered, "lasting", spike->lasting);
}

json_t *version_json(const struct history *history, const struct version *version,
                     const struct tree *tree)
{
    const struct progress *progress = &version->progress;
    json_t *tags = json_array();
    VEC_EACH (tag, &history->tags)
        if (tag->version == version->number)
            json_array_append_new(tags, json_text(tag->name));
    json_t *metric = version_metric_json(progress->metric_name, progress->metric);
    bool judged = finiteness_is_sound(version->finite) || version->finite == FINITE_NO;
    return json_pack("{sI ss ss so so so so so so so ss so so so sb sb so so so}", "version",
                     (json_int_t)version->number, "time", version_time(version).text, "state",
                     version->incomplete ? "incomplete" : "complete", "epoch",
                     json_figure(progress->epoch), "step", json_figure(progress->step), "finite",
                     judged ? json_boolean(version->finite == FINITE_YES) : json_null(), "diverged",
                     judged ? json_boolean(version->finite == FINITE_NO) : json_null(), "tags",
                     tags, "files", entries_json(history, tree, ENTRY_FILE), "symlinks",
                     entries_json(history, tree, ENTRY_SYMLINK), "kind",
                     VERSION_KINDS[version->kind], "line", json_ordinal(version->experiment),
                     "source", json_ordinal(version->source), "metric", metric, "live",
                     live_holds_version(history, version), "optimizer_dropped",
                     version->lacks_optimizer, "metrics", version_metrics_json(version), "spike",
                     spike_json(version->spike), "good",
                     version->finite || version->incomplete || version_is_past_spike(version)
                         ? json_boolean(version_is_good(version))
                         : json_null());
}

json_t *version_origin_json(const struct version *version)
{
    const struct origin *origin = version->origin;
    uint64_t rank;
    if (!origin)
        return json_null();
    return json_pack(
        "{so so so so so so so}", "command", json_text(origin->command), "host",
        json_text(origin->host), "rank",
        json_figure(origin->rank && text_parse_count(origin->rank, &rank) ? (double)rank : NAN),
        "job", json_text(origin->job), "cwd", json_text(origin->cwd), "git_commit",
        json_text(origin->commit), "git_dirty",
        origin->dirty < 0 ? json_null() : json_boolean(origin->dirty));
}
