#include "ledger/record_writing.h"

#include "store/log/event.h"
#include "sys/clock.h"

#include <math.h>

static int stage(struct history *history, struct buf *record)
{
    record_end(record);
    int result = history_stage(history, record);
    buf_free(record);
    return result;
}

static struct buf begin(const char *type)
{
    struct buf record = {0};
    record_begin(&record, type);
    return record;
}

static void put_real(struct buf *out, const char *key, double value)
{
    if (isfinite(value))
        buf_printf(out, " %s=%.17g", key, value);
}

static void put_progress(struct buf *out, const struct progress *progress)
{
    put_real(out, "epoch", progress->epoch);
    put_real(out, "step", progress->step);
    put_real(out, "metric", progress->metric);
    record_put_text(out, "metric_name", *progress->metric_name ? progress->metric_name : NULL);
}

static void put_act_summary(struct buf *out, const struct act_summary *act_summary)
{
    if (!act_summary->process)
        return;
    record_put_number(out, "by", (int64_t)act_summary->process);
    record_put_number(out, "ended", act_summary->ended);
    record_put_number(out, "took", time_span(act_summary->began, act_summary->ended));
    record_put_number(out, "flags", act_summary->flags & ~EVENT_MINOR);
    record_put_text(out, "holds",
                    act_summary->holds.part ? PART_NAMES[act_summary->holds.part] : NULL);
    put_real(out, "epoch", act_summary->holds.epoch);
    put_real(out, "step", act_summary->holds.step);
    record_put_text(out, "points", act_summary->holds.points);
}

static void put_change(struct buf *out, const struct change *change)
{
    const struct entry *entry = &change->entry;
    record_begin(out, ENTRY_TYPES[entry->type]);
    record_put_text(out, "path", change->path);
    stamp_put(out, "stamp", &entry->stamp);
    if (entry->type == ENTRY_FILE)
        record_put_hash(out, "hash", entry->hash);
    record_put_text(out, "link", entry->link);
    record_put_number(out, "minor", entry->minor);
    put_act_summary(out, &entry->act_summary);
    record_end(out);
}

int stage_version(struct history *history, struct version *version, const changes *list, bool wiped)
{
    uint64_t digest = history->digest;
    VEC_EACH (change, list)
        digest += entry_digest(change->path, &change->entry) -
                  entry_digest(change->path, track_now(history_track(history, change->path)));
    version->number = history_count(history) + 1;
    AUTO_BUF struct buf out = begin("version");
    record_put_number(&out, "n", version->number);
    record_put_text(&out, "kind", VERSION_KINDS[version->kind]);
    record_put_number(&out, "time", version->time);
    record_put_number(&out, "tree", (int64_t)(digest & RECORD_NUMBER_MAX));
    record_put_number(&out, "incomplete", version->incomplete);
    record_put_number(&out, "source", version->source);
    record_put_text(&out, "run", version->run);
    record_put_text(&out, "origin", version->origin ? version->origin->writer : NULL);
    record_put_number(&out, "base", version->base);
    record_put_number(&out, "ranked", version->ranked);
    record_put_number(&out, "ranks", version->ranks);
    record_put_number(&out, "resting", version->resting);
    record_put_number(&out, "wanting", version->wanting);
    record_put_number(&out, "wiped", wiped);
    put_progress(&out, &version->progress);
    record_end(&out);
    VEC_EACH (change, list)
        put_change(&out, change);
    return history_stage(history, &out);
}

int stage_stamp(struct history *history, const char *path, const struct stamp *stamp)
{
    struct buf out = begin("stamp");
    record_put_text(&out, "path", path);
    stamp_put(&out, "stamp", stamp);
    return stage(history, &out);
}

int stage_origin(struct history *history, const struct origin *origin)
{
    struct buf out = begin("origin");
    record_put_text(&out, "writer", origin->writer);
    record_put_text(&out, "command", origin->command);
    record_put_text(&out, "host", origin->host);
    record_put_text(&out, "rank", origin->rank);
    record_put_text(&out, "job", origin->job);
    record_put_text(&out, "cwd", origin->cwd);
    record_put_text(&out, "commit", origin->commit);
    record_put_text(&out, "set", origin->declared);
    record_put_text(&out, "dirty", origin->dirty < 0 ? NULL : origin->dirty ? "1" : "0");
    limits_put(&out, &origin->limits);
    return stage(history, &out);
}

int stage_cursor(struct history *history, const char *writer, const struct log_cursor *cursor)
{
    struct buf out = begin("cursor");
    record_put_text(&out, "writer", writer);
    record_put_number(&out, "offset", (int64_t)cursor->offset);
    record_put_text(&out, "taken", cursor->taken);
    return stage(history, &out);
}

int stage_progress(struct history *history, uint32_t version, const struct progress *progress)
{
    struct buf out = begin("progress");
    record_put_number(&out, "n", version);
    put_progress(&out, progress);
    return stage(history, &out);
}

int stage_health(struct history *history, uint32_t version, enum finiteness finite)
{
    struct buf out = begin("health");
    record_put_number(&out, "n", version);
    record_put_number(&out, "finite", finite == FINITE_YES);
    record_put_number(&out, "unreadable", finite == FINITE_UNREADABLE);
    record_put_number(&out, "old_nans", finite == FINITE_OLD_NANS);
    return stage(history, &out);
}

static bool metrics_equal(const metrics *a, const metrics *b)
{
    for (size_t i = 0; a->count == b->count && i < a->count; i++) {
        const struct metric *left = &a->items[i], *right = &b->items[i];
        if (!str_equal(left->name, right->name) || left->stated != right->stated ||
            (left->value != right->value && !(isnan(left->value) && isnan(right->value))))
            return false;
    }
    return a->count == b->count;
}

int stage_metrics(struct history *history, uint32_t version, const metrics *list)
{
    if (metrics_equal(list, &history_version(history, version)->metrics))
        return 0;
    struct buf out = begin("metrics");
    record_put_number(&out, "n", version);
    VEC_EACH (metric, list) {
        record_end(&out);
        record_begin(&out, "metric");
        record_put_number(&out, "n", version);
        record_put_text(&out, "name", metric->name);
        put_real(&out, "value", metric->value);
        record_put_number(&out, "better", metric->stated);
    }
    return stage(history, &out);
}

int stage_weights(struct history *history, uint32_t version, const struct weight_sketch *sketch,
                  bool urgent)
{
    AUTO_BUF struct buf out = begin("weights");
    record_put_number(&out, "n", version);
    if (sketch->model) {
        record_put_number(&out, "model", (int64_t)(sketch->model & RECORD_NUMBER_MAX));
        buf_printf(&out, " size=%.7g", sketch->size);
        for (size_t i = 0; i < SKETCH_SIZE; i++)
            buf_printf(&out, "%s%.7g", i ? "," : " sketch=", sketch->values[i]);
    }
    record_end(&out);
    return urgent ? history_stage(history, &out) : history_defer(history, &out);
}

int stage_accepted(struct history *history, uint32_t version)
{
    struct buf out = begin("accepted");
    record_put_number(&out, "n", version);
    return stage(history, &out);
}

int stage_baseline(struct history *history, bool of_nans, const char *key, uint64_t count)
{
    struct buf out = begin(of_nans ? "nans" : "infinities");
    record_put_text(&out, "of", key);
    record_put_number(&out, "count", (int64_t)count);
    return stage(history, &out);
}

int stage_optimizer(struct history *history, const struct entry *entry, enum optimizer_fate fate,
                    struct hash rest, const char *cut_out)
{
    struct buf out = begin("optimizer");
    record_put_number(&out, "n", entry->version);
    record_put_text(&out, "path", entry->track->path);
    record_put_number(&out, "dropped", fate >= OPTIMIZER_CUT_OUT);
    if (fate == OPTIMIZER_CUT_OUT) {
        record_put_hash(&out, "rest", rest);
        record_put_text(&out, "cut", cut_out);
    }
    return stage(history, &out);
}

int stage_judged(struct history *history, uint32_t version, uint32_t last, bool incomplete,
                 bool urgent)
{
    AUTO_BUF struct buf out = begin("judged");
    record_put_number(&out, "n", version);
    record_put_number(&out, "last", last == version ? 0 : last);
    record_put_number(&out, "incomplete", incomplete);
    record_end(&out);
    return urgent ? history_stage(history, &out) : history_defer(history, &out);
}

int stage_flagged_group(struct history *history, const struct flagged_group *flagged,
                        const strings *paths)
{
    const struct reason *reason = &flagged->reason;
    struct buf out = begin("group");
    record_put_number(&out, "n", flagged->last);
    record_put_text(&out, "rule", RULE_NAMES[reason->rule]);
    record_put_number(&out, "doubtful", reason->judgement == JUDGED_DOUBTFUL);
    record_put_text(&out, "lacks", reason->lacks);
    record_put_text(&out, "file", reason->file);
    record_put_text(&out, "layout", reason->layout);
    record_put_number(&out, "had", reason->had);
    record_put_number(&out, "of", reason->of);
    record_put_number(&out, "orphaned", flagged->orphaned);
    record_put_number(&out, "numbered", flagged->numbered);
    record_put_number(&out, "home", flagged->experiment_folder);
    record_put_number(&out, "spread", flagged->spread);
    record_put_number(&out, "torn", flagged->torn);
    VEC_EACH (path, paths) {
        record_end(&out);
        record_begin(&out, "member");
        record_put_number(&out, "n", flagged->last);
        record_put_text(&out, "path", *path);
    }
    return stage(history, &out);
}

int stage_settled(struct history *history, const struct flagged_group *flagged)
{
    struct buf out = begin("settled");
    record_put_number(&out, "n", flagged->last);
    record_put_number(&out, "group", flagged->index);
    return stage(history, &out);
}

int stage_reading(struct history *history, const struct reading *reading)
{
    struct buf out = begin("read");
    record_put_number(&out, "n", reading->version);
    record_put_text(&out, "path", reading->path);
    return stage(history, &out);
}

int stage_failure(struct history *history, const struct failure *failure)
{
    struct buf out = begin("failed");
    record_put_text(&out, "run", failure->run);
    record_put_text(&out, "path", failure->path);
    record_put_number(&out, "minor", (failure->act_summary.flags & EVENT_MINOR) != 0);
    put_act_summary(&out, &failure->act_summary);
    return stage(history, &out);
}

int stage_rescue(struct history *history, const char *path, const char *aside)
{
    struct buf out = begin("rescue");
    record_put_text(&out, "path", path);
    record_put_text(&out, "aside", aside);
    return stage(history, &out);
}

int stage_intent(struct history *history, const struct intent *intent)
{
    struct buf out = begin("intent");
    record_put_text(&out, "kind", intent->open ? VERSION_KINDS[intent->kind] : NULL);
    record_put_number(&out, "target", intent->target);
    record_put_number(&out, "source", intent->source);
    record_put_number(&out, "base", intent->base);
    VEC_EACH (track, &intent->tracks) {
        record_end(&out);
        record_begin(&out, "step");
        record_put_text(&out, "path", (*track)->path);
    }
    return stage(history, &out);
}

int stage_tag(struct history *history, const char *name, uint32_t version)
{
    struct buf out = begin("tag");
    record_put_text(&out, "name", name);
    record_put_number(&out, "n", version);
    return stage(history, &out);
}
