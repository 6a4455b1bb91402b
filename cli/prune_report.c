#include "cli/prune_report.h"

#include "cli/output.h"
#include "report/json_values.h"
#include "report/version_description.h"
#include "store/space/removed_dirs.h"
#include "sys/notice.h"

static json_t *list_versions(const struct prune_report *report, const struct history *history,
                             const version_numbers *numbers, const char *done, const char *planned)
{
    json_t *list = json_array();
    VEC_EACH (number, numbers) {
        json_array_append_new(list, json_integer(*number));
        if (!report->json && !report->recursive)
            say("%s %s", report->dry_run ? planned : done,
                version_label(history_version(history, *number)).text);
    }
    return list;
}

static void put_counts(struct buf *out, size_t versions, size_t optimizer_states, size_t removed)
{
    if (versions || (!optimizer_states && !removed))
        buf_printf(out, "%zu version%s", versions, plural(versions));
    if (optimizer_states)
        buf_printf(out, "%sthe optimizer state of %zu version%s", out->length ? ", " : "",
                   optimizer_states, plural(optimizer_states));
    if (removed)
        buf_printf(out, "%s%zu removed run%s", out->length ? ", " : "", removed, plural(removed));
}

void prune_report_add(struct prune_report *report, const struct history *history,
                      const struct upkeep *upkeep, uint64_t before)
{
    const char *dir = history->store.dir_path;
    struct store_size size = {0};
    AUTO_BUF struct buf counts = {0};
    store_size_measure(history->store.root, ".", &size);
    uint64_t freed = before - MIN(before, size.stored), limit = upkeep->rules.limits.max_size;
    json_t *pruned = list_versions(report, history, &upkeep->pruned, "pruned", "would prune");
    json_t *dropped =
        list_versions(report, history, &upkeep->lost_optimizer, "dropped the optimizer state of",
                      "would drop the optimizer state of");
    report->rows = report->rows ? report->rows : json_array();
    json_array_append_new(report->rows,
                          json_pack("{so so so sI sI}", "directory", json_text(dir), "pruned",
                                    pruned, "optimizer_dropped", dropped, "freed_bytes",
                                    (json_int_t)freed, "stored_bytes", (json_int_t)size.stored));
    report->histories++;
    report->versions += upkeep->pruned.count;
    report->optimizer_states += upkeep->lost_optimizer.count;
    report->freed += freed;
    report->stored += size.stored;
    put_counts(&counts, upkeep->pruned.count, upkeep->lost_optimizer.count, 0);
    if (!report->json && report->recursive &&
        (upkeep->pruned.count || upkeep->lost_optimizer.count))
        say("%s: %s %s", dir, report->dry_run ? "would prune" : "pruned", buf_text(&counts));
    if (upkeep->waits_for_room)
        notice(NOTICE_WARNING,
               "some packs of '%s' cannot be rewritten for want of room; the next "
               "prune or save finishes that",
               dir);
    if (limit && size.stored > limit && !report->dry_run)
        notice(NOTICE_WARNING,
               "the history of '%s' still takes %s: the newest and the tagged versions are never "
               "pruned",
               dir, text_size(size.stored).text);
}

void prune_report_add_removed(struct prune_report *report, const char *path, uint64_t bytes)
{
    AUTO_FREE char *former = removed_dir_former_path(path);
    report->removed = report->removed ? report->removed : json_array();
    json_array_append_new(report->removed, json_text(former));
    report->removed_runs++;
    report->freed += report->dry_run ? 0 : bytes;
    if (!report->json)
        say("%s the removed run %s (%s)", report->dry_run ? "would delete" : "deleted",
            former ? former : path, text_size(bytes).text);
}

static json_t *own_list(const struct prune_report *report, const char *key)
{
    json_t *list = report->recursive ? NULL : json_object_get(json_array_get(report->rows, 0), key);
    return list ? json_incref(list) : json_array();
}

int prune_report_end(struct prune_report *report, struct buf *why)
{
    if (report->json)
        return print_json(
            json_pack("{so so sb sI sI so so}", "pruned", own_list(report, "pruned"),
                      "optimizer_dropped", own_list(report, "optimizer_dropped"), "dry_run",
                      report->dry_run, "freed_bytes", (json_int_t)report->freed, "stored_bytes",
                      (json_int_t)report->stored, "removed",
                      report->removed ? json_incref(report->removed) : json_array(), "histories",
                      report->rows ? json_incref(report->rows) : json_array()),
            why);
    AUTO_BUF struct buf counts = {0};
    put_counts(&counts, report->versions, report->optimizer_states, report->removed_runs);
    if (report->dry_run)
        say("%s would go; nothing was changed", buf_text(&counts));
    else if (report->histories)
        say("pruned %s and freed %s; %s is stored", buf_text(&counts),
            text_size(report->freed).text, text_size(report->stored).text);
    else
        say("deleted %zu removed run%s and freed %s", report->removed_runs,
            plural(report->removed_runs), text_size(report->freed).text);
    return 0;
}

void prune_report_free(struct prune_report *report)
{
    json_decref(report->rows);
    json_decref(report->removed);
}
