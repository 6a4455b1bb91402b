#include "ledger/record_reading.h"

#include "ledger/flagged_groups.h"
#include "ledger/metrics.h"
#include "ledger/refs.h"
#include "store/log/event.h"
#include "store/names.h"

#include <math.h>

/* How many version numbers a lost segment, or a hostile one, may skip. */
#define SKIPPED_MAX 100000
#define VERSIONS_MAX 20000000

static double get_real(const struct record *record, const char *key)
{
    const char *text = record_text(record, key);
    double value = text ? strtod(text, NULL) : NAN;
    return isfinite(value) ? value : NAN;
}

static struct progress get_progress(const struct record *record)
{
    struct progress progress = {get_real(record, "epoch"), get_real(record, "step"),
                                get_real(record, "metric"), ""};
    const char *name = record_text(record, "metric_name");
    if (name)
        memcpy(progress.metric_name, name, strnlen(name, sizeof progress.metric_name - 1));
    return progress;
}

static struct act_summary get_act_summary(const struct record *record)
{
    int64_t ended = record_number(record, "ended");
    return (struct act_summary){record_number(record, "by"),
                                ended - record_number(record, "took"),
                                ended,
                                (unsigned)record_number(record, "flags") |
                                    (record_number(record, "minor") ? EVENT_MINOR : 0),
                                {MAX(0, record_word(record, "holds", PART_NAMES, PART_COUNT)),
                                 get_real(record, "epoch"), get_real(record, "step"), NULL,
                                 .points = record_text(record, "points")}};
}

/* A ledger without groups tells a version's writers apart, and its files have their mtimes. */
static void infer_act_summary(const struct record *record, const struct version *version,
                              struct entry *entry)
{
    const char *writer = version->origin ? version->origin->writer : version->run;
    struct act_summary *act_summary = &entry->act_summary;
    act_summary->began = act_summary->ended =
        entry->type == ENTRY_FILE ? entry->stamp.mtime : version->time;
    if (version->recorded_experiment && version->kind == VERSION_SAVE)
        act_summary->process =
            (writer ? hash64(writer, strlen(writer)) : 0) + record_number(record, "lane") + 1;
}

static struct version *version_named(const struct history *history, const struct record *record)
{
    return history_version(history, record_number(record, "n"));
}

/* Until a `metrics` record says more. */
static int inherit_metrics(struct version *version, const struct version *source)
{
    const struct progress *progress = &version->progress;
    if (source && !version->base)
        VEC_EACH (metric, &source->metrics)
            TRY(metrics_add(&version->metrics, *metric));
    return version->metrics.count || !*progress->metric_name
               ? 0
               : metrics_add(&version->metrics,
                             (struct metric){progress->metric_name, .value = progress->metric});
}

static int apply_version(struct history *history, const struct record *record,
                         struct version **open)
{
    int64_t number = record_number(record, "n");
    int kind = record_word(record, "kind", VERSION_KINDS, COUNT_OF(VERSION_KINDS));
    if (number <= history_count(history) || number > history_count(history) + SKIPPED_MAX ||
        number > VERSIONS_MAX || kind < 0)
        return 0;
    TRY(VEC_RESERVE(&history->versions, number));
    struct version *version = arena_alloc(&history->arena, sizeof *version);
    if (!version)
        return -ENOMEM;
    const struct version *source = history_version(history, record_number(record, "source"));
    const struct version *base = history_version(history, record_number(record, "base"));
    *version = (struct version){
        .number = (uint32_t)number,
        .first = (uint32_t)number,
        .last = (uint32_t)number,
        .recorded_experiment = (uint32_t)record_number(record, "line"),
        .kind = kind,
        .time = record_number(record, "time"),
        .incomplete = record_number(record, "incomplete"),
        .source = source ? source->number : 0,
        .base = base ? base->number : 0,
        .finite = source && !base ? source->finite : FINITE_UNKNOWN,
        .progress = get_progress(record),
        .lacks = record_text(record, "lacks"),
        .run = record_text(record, "run"),
        .origin = map_get(&history->origins, record_text(record, "origin")),
        .ranked = record_number(record, "ranked"),
        .ranks = (uint32_t)record_number(record, "ranks"),
        .resting = record_number(record, "resting"),
        .wanting = record_number(record, "wanting"),
    };
    while (history_count(history) < number - 1)
        history->versions.items[history->versions.count++] = NULL;
    history->versions.items[history->versions.count++] = *open = version;
    history->claimed_digest = record_number(record, "tree");
    TRY(inherit_metrics(version, source));
    if (kind == VERSION_ROLLBACK || kind == VERSION_RECOVERY)
        history->intent.open = false;
    if (version->run)
        TRY(map_put(&history->runs, version->run, version));
    if (version->resting)
        TRY(VEC_PUSH(&history->resting, version));
    if (record_number(record, "wiped")) {
        history->last_wipe = version->number;
        history->flagged_groups.count = history->rescues.count = 0;
        return 0;
    }
    return version->recorded_experiment ? flagged_groups_infer(history, record, version) : 0;
}

static int track_for(struct history *history, const char *path, struct track **track)
{
    if ((*track = history_track(history, path)))
        return 0;
    if (!(*track = arena_alloc(&history->arena, sizeof **track)))
        return -ENOMEM;
    (*track)->path = path;
    TRY(VEC_PUSH(&history->tracks, *track));
    return map_put(&history->by_path, path, *track);
}

static int apply_entry(struct history *history, const struct record *record, enum entry_type type,
                       struct version *version)
{
    const char *path = record_text(record, "path");
    struct entry parsed = {
        .version = version->number,
        .type = type,
        .minor = record_number(record, "minor"),
        .stamp = stamp_get(record, "stamp"),
        .link = type == ENTRY_SYMLINK ? record_text(record, "link") : NULL,
        .act_summary = get_act_summary(record),
    };
    if (!path_is_versionable(path) ||
        (type == ENTRY_FILE && !record_hash(record, "hash", &parsed.hash)) ||
        (type == ENTRY_SYMLINK && !parsed.link))
        return 0;
    if (!parsed.act_summary.process)
        infer_act_summary(record, version, &parsed);
    TRY(track_for(history, path, &parsed.track));
    parsed.previous = parsed.track->entries.count ? *VEC_LAST(&parsed.track->entries) : NULL;
    if (parsed.previous && parsed.previous->version == version->number)
        return 0;
    struct entry *entry = arena_alloc(&history->arena, sizeof *entry);
    if (!entry)
        return -ENOMEM;
    TRY(VEC_RESERVE(&version->changes, version->changes.count + 1));
    *entry = parsed;
    TRY(VEC_PUSH(&entry->track->entries, entry));
    if (entry->previous)
        entry->previous->next = entry;
    history->digest += entry_digest(path, entry) - entry_digest(path, entry->previous);
    version->size += type == ENTRY_FILE ? entry->stamp.size : 0;
    TRY(VEC_PUSH(&version->changes, entry));
    return flagged_groups_note_entry(history, entry);
}

static int apply_stamp(struct history *history, const struct record *record)
{
    struct entry *entry = track_now(history_track(history, record_text(record, "path")));
    struct stamp stamp = stamp_get(record, "stamp");
    if (entry && (entry->type != ENTRY_FILE || stamp.size == entry->stamp.size))
        entry->stamp = stamp;
    return 0;
}

struct origin origin_get(const struct record *record)
{
    return (struct origin){record_text(record, "writer"),
                           record_text(record, "command"),
                           record_text(record, "host"),
                           record_text(record, "rank"),
                           record_text(record, "job"),
                           record_text(record, "cwd"),
                           record_text(record, "commit"),
                           record_text(record, "set"),
                           record_text(record, "dirty") ? record_number(record, "dirty") != 0 : -1,
                           limits_get(record)};
}

static int apply_origin(struct history *history, const struct record *record)
{
    struct origin *origin = arena_alloc(&history->arena, sizeof *origin);
    if (!origin)
        return -ENOMEM;
    *origin = origin_get(record);
    return origin->writer ? map_put(&history->origins, origin->writer, origin) : 0;
}

/* The value that `map` has for `key`, which is made if there is none. */
static void *value_for(struct history *history, struct map *map, const char *key, size_t size)
{
    void *value = map_get(map, key);
    if (!value && (value = arena_alloc(&history->arena, size)) && map_put(map, key, value) < 0)
        return NULL;
    return value;
}

static int apply_cursor(struct history *history, const struct record *record)
{
    const char *writer = record_text(record, "writer"), *taken = record_text(record, "taken");
    struct log_cursor *cursor =
        writer ? value_for(history, &history->cursors, writer, sizeof *cursor) : NULL;
    if (cursor)
        *cursor = (struct log_cursor){MAX(0, record_number(record, "offset")), taken ? taken : ""};
    return writer && !cursor ? -ENOMEM : 0;
}

static int apply_baseline(struct history *history, const struct record *record)
{
    struct map *counts = str_equal(record->type, "nans") ? &history->nans : &history->infinities;
    const char *key = record_text(record, "of");
    uint64_t *count = key ? value_for(history, counts, key, sizeof *count) : NULL;
    if (count)
        *count = record_number(record, "count");
    return key && !count ? -ENOMEM : 0;
}

static int apply_progress(struct history *history, const struct record *record)
{
    struct version *version = version_named(history, record);
    if (version)
        version->progress = get_progress(record);
    return 0;
}

static int apply_health(struct history *history, const struct record *record)
{
    struct version *version = version_named(history, record);
    if (version)
        version->finite = record_number(record, "unreadable") ? FINITE_UNREADABLE
                          : record_number(record, "finite")   ? FINITE_YES
                          : record_number(record, "old_nans") ? FINITE_OLD_NANS
                                                              : FINITE_NO;
    return 0;
}

static int apply_metrics(struct history *history, const struct record *record)
{
    struct version *version = version_named(history, record);
    if (version)
        version->metrics.count = 0;
    return 0;
}

static int apply_metric(struct history *history, const struct record *record)
{
    struct version *version = version_named(history, record);
    int64_t better = record_number(record, "better");
    struct metric metric = {record_text(record, "name"), get_real(record, "value"),
                            (better > 0) - (better < 0)};
    return version && metric.name ? metrics_add(&version->metrics, metric) : 0;
}

static int apply_weights(struct history *history, const struct record *record)
{
    struct version *version = version_named(history, record);
    const char *text = record_text(record, "sketch");
    if (version)
        version->measured = true;
    if (!version || !text)
        return 0;
    struct weight_sketch *sketch = arena_alloc(&history->arena, sizeof *sketch);
    if (!sketch)
        return -ENOMEM;
    sketch->model = record_number(record, "model");
    sketch->size = get_real(record, "size");
    bool sound = sketch->size >= 0;
    for (size_t i = 0; i < SKETCH_SIZE; i++) {
        char *end;
        sound &= isfinite(sketch->values[i] = strtod(text, &end)) && end > text;
        text = end + (*end == ',');
    }
    version->sketch = sound ? sketch : NULL;
    return 0;
}

static int apply_accepted(struct history *history, const struct record *record)
{
    struct version *version = version_named(history, record);
    if (version)
        version->accepted = true;
    return 0;
}

static int apply_pruned(struct history *history, const struct record *record)
{
    struct version *version = version_named(history, record);
    if (version)
        version->pruned = true;
    return 0;
}

static int apply_optimizer(struct history *history, const struct record *record)
{
    const struct version *version = version_named(history, record);
    struct entry *entry =
        version ? track_at(history_track(history, record_text(record, "path")), version->number)
                : NULL;
    if (!entry || entry->version != version->number || entry->type != ENTRY_FILE ||
        entry->optimizer >= OPTIMIZER_CUT_OUT)
        return 0;
    if (!record_number(record, "dropped")) {
        entry->optimizer = OPTIMIZER_NONE;
        return 0;
    }
    entry->cut_out = record_text(record, "cut");
    entry->optimizer = entry->cut_out && record_hash(record, "rest", &entry->rest)
                           ? OPTIMIZER_CUT_OUT
                           : OPTIMIZER_FILE_GONE;
    return VEC_PUSH(&history->dropped, entry);
}

static int apply_judged(struct history *history, const struct record *record)
{
    struct version *version = version_named(history, record),
                   *last = history_version(history, record_number(record, "last"));
    if (!version || !TAKE(version->resting, false))
        return 0;
    version->incomplete |= record_number(record, "incomplete") != 0;
    if (last && last->number > version->number) {
        version->last = last->number;
        last->first = MIN(last->first, version->number);
    }
    size_t kept = 0;
    VEC_EACH (resting, &history->resting)
        if ((*resting)->resting)
            history->resting.items[kept++] = *resting;
    history->resting.count = kept;
    return 0;
}

static int apply_read(struct history *history, const struct record *record)
{
    struct version *version = version_named(history, record);
    const char *path = record_text(record, "path");
    if (version)
        version->resumed = true;
    return version && path_is_versionable(path)
               ? VEC_PUSH(&history->readings, (struct reading){path, version->number})
               : 0;
}

static int apply_failed(struct history *history, const struct record *record)
{
    struct failure failure = {record_text(record, "run"), record_text(record, "path"),
                              get_act_summary(record)};
    return failure.run && path_is_versionable(failure.path) ? VEC_PUSH(&history->failures, failure)
                                                            : 0;
}

static int apply_tag(struct history *history, const struct record *record)
{
    const struct version *version = version_named(history, record);
    struct tag tag = {record_text(record, "name"), version ? version->number : 0};
    if (!tag.name || tag_objection(tag.name))
        return 0;
    VEC_EACH (old, &history->tags)
        if (str_equal(old->name, tag.name)) {
            *old = tag;
            return 0;
        }
    return VEC_PUSH(&history->tags, tag);
}

static int apply_rescue(struct history *history, const struct record *record)
{
    struct rescue rescue = {record_text(record, "path"), record_text(record, "aside")};
    if (!path_is_versionable(rescue.path))
        return 0;
    VEC_EACH (old, &history->rescues)
        if (str_equal(old->path, rescue.path))
            *old = history->rescues.items[--history->rescues.count];
    bool sound = path_is_versionable(rescue.aside) && !strchr(rescue.aside, '/');
    return sound ? VEC_PUSH(&history->rescues, rescue) : 0;
}

static int apply_intent(struct history *history, const struct record *record)
{
    struct intent *intent = &history->intent;
    int kind = record_word(record, "kind", VERSION_KINDS, COUNT_OF(VERSION_KINDS));
    intent->open = kind == VERSION_ROLLBACK || kind == VERSION_RECOVERY;
    intent->kind = intent->open ? kind : VERSION_ROLLBACK;
    intent->target = (uint32_t)record_number(record, "target");
    intent->source = (uint32_t)record_number(record, "source");
    intent->base = (uint32_t)record_number(record, "base");
    intent->tracks.count = 0;
    return 0;
}

static int apply_step(struct history *history, const struct record *record)
{
    struct track *track = history_track(history, record_text(record, "path"));
    return track ? VEC_PUSH(&history->intent.tracks, track) : 0;
}

static int apply_other(struct history *history, const struct record *record)
{
    static const struct {
        const char *type;
        int (*apply)(struct history *history, const struct record *record);
    } HANDLERS[] = {
        {"cursor", apply_cursor},
        {"metric", apply_metric},
        {"metrics", apply_metrics},
        {"health", apply_health},
        {"weights", apply_weights},
        {"stamp", apply_stamp},
        {"origin", apply_origin},
        {"pruned", apply_pruned},
        {"optimizer", apply_optimizer},
        {"progress", apply_progress},
        {"settled", flagged_groups_read_settled},
        {"group", flagged_groups_read_group},
        {"member", flagged_groups_read_member},
        {"accepted", apply_accepted},
        {"judged", apply_judged},
        {"read", apply_read},
        {"failed", apply_failed},
        {"tag", apply_tag},
        {"rescue", apply_rescue},
        {"intent", apply_intent},
        {"step", apply_step},
        {"infinities", apply_baseline},
        {"nans", apply_baseline},
    };
    for (size_t i = 0; i < COUNT_OF(HANDLERS); i++)
        if (str_equal(record->type, HANDLERS[i].type))
            return HANDLERS[i].apply(history, record);
    return 0;
}

static void close_version(const struct history *history, struct version **open)
{
    if (*open)
        (*open)->damaged = (history->digest & RECORD_NUMBER_MAX) != history->claimed_digest;
    *open = NULL;
}

int history_read_records(struct history *history, char *text, size_t length)
{
    struct record_reader reader = {.text = text, .length = length};
    struct version *open = NULL;
    history->spikes_known = false;
    for (struct record record; record_next(&reader, &record);) {
        size_t type = 0;
        while (type < COUNT_OF(ENTRY_TYPES) && !str_equal(record.type, ENTRY_TYPES[type]))
            type++;
        if (type < COUNT_OF(ENTRY_TYPES)) {
            if (open)
                TRY(apply_entry(history, &record, type, open));
            continue;
        }
        close_version(history, &open);
        if (str_equal(record.type, "version"))
            TRY(apply_version(history, &record, &open));
        else
            TRY(apply_other(history, &record));
    }
    close_version(history, &open);
    return 0;
}
