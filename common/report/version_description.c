#include "report/version_description.h"

#include "ledger/refs.h"
#include "sys/clock.h"

#include <math.h>

struct short_text time_text(int64_t time)
{
    struct short_text out = {""};
    struct tm parts;
    time_t seconds = timespec_of(time).tv_sec;
    if (gmtime_r(&seconds, &parts))
        strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return out;
}

const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

struct version_label version_label(const struct version *version)
{
    struct version_label out;
    bool epoch = !isnan(version->progress.epoch), step = !isnan(version->progress.step);
    snprintf(out.text, sizeof out.text, "v%u%s%s%s%s%s%s", version->number, epoch ? " (epoch " : "",
             epoch ? ref_number(version->progress.epoch).text : "",
             !step   ? ""
             : epoch ? ", "
                     : " (",
             step ? "step " : "", step ? ref_number(version->progress.step).text : "",
             epoch || step ? ")" : "");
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
            list, type == ENTRY_FILE
                      ? json_pack("{so sI ss}", "path", path, "size", (json_int_t)entry->stamp.size,
                                  "xxh128", hash_text(entry->hash).text)
                      : json_pack("{so so}", "path", path, "target", json_text(entry->link)));
    }
    return list;
}

json_t *version_json(const struct history *history, const struct version *version,
                     const struct tree *tree)
{
    const struct progress *progress = &version->progress;
    json_t *tags = json_array();
    VEC_EACH (tag, &history->tags)
        if (tag->version == version->number)
            json_array_append_new(tags, json_text(tag->name));
    json_t *metric = isnan(progress->metric)
                         ? json_null()
                         : json_pack("{so so}", "name", json_text(progress->metric_name), "value",
                                     json_figure(progress->metric));
    return json_pack("{sI ss ss so so so so so so ss so so so sb}", "version",
                     (json_int_t)version->number, "time", time_text(version->time).text, "state",
                     version->incomplete ? "incomplete" : "complete", "epoch",
                     json_figure(progress->epoch), "step", json_figure(progress->step), "finite",
                     version->finite != FINITE_YES && version->finite != FINITE_NO
                         ? json_null()
                         : json_boolean(version->finite == FINITE_YES),
                     "tags", tags, "files", entries_json(history, tree, ENTRY_FILE), "symlinks",
                     entries_json(history, tree, ENTRY_SYMLINK), "kind",
                     VERSION_KINDS[version->kind], "line",
                     json_figure(version->experiment ? version->experiment : NAN), "source",
                     json_figure(version->source ? version->source : NAN), "metric", metric, "live",
                     tree_is_live(history, version));
}
