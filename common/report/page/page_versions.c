#include "report/page/page_versions.h"

#include "fold/evidence/experiment_index.h"
#include "ledger/descent.h"
#include "ledger/last_good.h"
#include "ledger/tree.h"
#include "report/version_description.h"

#define FAILURES_MAX 1000

const char *page_health_of(const struct version *version)
{
    if (version->damaged || version->incomplete)
        return version->damaged ? "damaged" : "incomplete";
    if (version->holds_nans)
        return "non-finite";
    if (version_is_past_spike(version))
        return version_went_bad(version) ? "diverged" : "spike";
    return version_is_good(version) ? "good" : "unchecked";
}

static json_t *spike_json(const struct version *version)
{
    const struct spike *spike = version->spike;
    AUTO_BUF struct buf text = {0};
    if (!spike)
        return json_null();
    spike_put(&text, spike);
    return json_pack("{so so sb so}", "first", json_ordinal(spike->first), "metric",
                     json_text(spike->metric), "recovered", spike->recovered, "text",
                     json_text(buf_text(&text)));
}

/* The weights before an optimizer's state, and otherwise the bigger. */
static bool stands_for_more(const struct entry *entry, const struct entry *other)
{
    bool is_state = entry->act_summary.holds.part == PART_STATE,
         other_is_state = other->act_summary.holds.part == PART_STATE;
    if (entry->minor != other->minor)
        return other->minor;
    return is_state != other_is_state ? other_is_state : entry->stamp.size > other->stamp.size;
}

/* One of the `count` files that it changed. */
static const char *main_file(const struct history *history, const struct version *version,
                             json_int_t *count)
{
    const struct entry *chosen = NULL;
    VEC_EACH (entry, &version->changes) {
        if ((*entry)->type != (version->kind == VERSION_DELETE ? ENTRY_GONE : ENTRY_FILE) ||
            !tree_path(history, *entry))
            continue;
        ++*count;
        if (!chosen || stands_for_more(*entry, chosen))
            chosen = *entry;
    }
    return chosen ? tree_path(history, chosen) : NULL;
}

static const char *lacked_by(const struct version *version)
{
    for (const struct flagged_group *group = version->flagged; group; group = group->next)
        if (flagged_group_is_broken(group) && group->reason.lacks)
            return group->reason.file ? group->reason.file : group->reason.lacks;
    return version->lacks;
}

static json_t *row_json(const struct history *history, const struct version *version)
{
    const struct version *parent = version_parent(history, version);
    json_int_t files = 0;
    const char *path = main_file(history, version, &files);
    bool restarted = parent && parent->run && version->run && !str_equal(parent->run, version->run);
    return json_pack("{so ss ss so so so so sb sb so so so so ss so so so sI sI sb sb}", "version",
                     json_ordinal(version->number), "time", version_time(version).text, "kind",
                     VERSION_KINDS[version->kind], "line", json_ordinal(version->experiment),
                     "parent", json_ordinal(parent ? parent->number : 0), "source",
                     json_ordinal(version->source), "completed_by",
                     json_ordinal(version->last == version->number ? 0 : version->last), "partial",
                     version->base != 0, "restarted", restarted, "epoch",
                     json_figure(version->progress.epoch), "step",
                     json_figure(version->progress.step), "metrics", version_metrics_json(version),
                     "weight_size", json_figure(version->sketch ? version->sketch->size : NAN),
                     "health", page_health_of(version), "spike", spike_json(version), "lacks",
                     json_text(lacked_by(version)), "path", json_text(path), "files", files, "size",
                     (json_int_t)version->size, "pruned", version->pruned, "optimizer_dropped",
                     version->lacks_optimizer);
}

/* One that is of no experiment may be where the named one began. */
static bool is_shown(const struct version *version)
{
    return version && !(version->hidden && version->experiment);
}

json_t *page_versions_json(const struct history *history)
{
    json_t *list = json_array();
    VEC_EACH (version, &history->versions)
        if (is_shown(*version) && json_array_append_new(list, row_json(history, *version)) < 0) {
            json_decref(list);
            return NULL;
        }
    return list;
}

static bool had_begun(const struct version *version, int64_t time)
{
    VEC_EACH (entry, &version->changes)
        if (version->kind == VERSION_SAVE && entry_is_checkpoint(*entry) &&
            (*entry)->act_summary.ended <= time)
            return true;
    return version->time <= time;
}

/* The newest version of that experiment, or of any for 0, that had a file by then. */
static const struct version *version_at(const struct history *history, uint32_t experiment,
                                        int64_t time)
{
    for (uint32_t number = history_count(history); number; number--) {
        const struct version *version = history_version(history, number);
        if (version && (!experiment || version->experiment == experiment) &&
            had_begun(version, time))
            return version;
    }
    return NULL;
}

json_t *page_failures_json(const struct history *history)
{
    json_t *list = json_array();
    size_t count = history->failures.count;
    for (size_t i = count - MIN(count, FAILURES_MAX); i < count; i++) {
        const struct failure *failure = &history->failures.items[i];
        uint32_t experiment = experiment_owning(history, failure->path);
        experiment = experiment ? experiment : experiment_of_run(history, failure->run);
        const struct version *after = version_at(history, experiment, failure->act_summary.ended);
        if (!after || is_shown(after))
            json_array_append_new(list, json_pack("{so so so}", "path", json_text(failure->path),
                                                  "line", json_ordinal(experiment), "after",
                                                  json_ordinal(after ? after->number : 0)));
    }
    return list;
}
