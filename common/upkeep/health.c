#include "upkeep/health.h"

#include "fold/evidence/experiment_index.h"
#include "fold/evidence/saved_contents.h"
#include "formats/tensors/non_finite.h"
#include "ledger/dropped_state.h"
#include "ledger/record_writing.h"
#include "objects/pipeline.h"
#include "store/word_lists.h"
#include "sys/notice.h"

#define VERSIONS_PER_COMMIT 64

struct verdict_of {
    uint32_t version;
    enum finiteness finite;
};

struct baseline {
    char *key;
    uint64_t count;
};

/* Verdicts are reached without the ledger's lease, and committed in batches. */
struct health_check {
    struct history *history;
    const struct pace *pace;
    VEC(struct verdict_of) verdicts;
    VEC(struct baseline) baselines;

    /* Of the file at hand: */
    struct entry *entry;
    strings earlier_names; /* the tensors of its role's previous file */
    char *culprit;
    bool unreadable;
};

static int note_names(const struct source *source, const struct contents *contents, void *context)
{
    (void)source;
    VEC_EACH (tensor, &contents->tensors)
        TRY(strings_add(context, tensor->name));
    return 0;
}

/* How many Infs the tensor first had. Only a count above 0 is ever recorded, so a tensor without
 * one had none if it was there before, and is new if it was not. */
static int first_infinities(struct health_check *check, const char *name, uint64_t now,
                            uint64_t *first)
{
    const char *role = track_role(check->history, check->entry->track)->name;
    AUTO_FREE char *key = str_format("%s:%s", role, name);
    if (!key)
        return -ENOMEM;
    const uint64_t *recorded = map_get(&check->history->infinities, key);
    VEC_EACH (baseline, &check->baselines)
        recorded = !recorded && str_equal(baseline->key, key) ? &baseline->count : recorded;
    *first = recorded ? *recorded : 0;
    if (recorded || strings_have(&check->earlier_names, name))
        return 0;
    *first = now;
    TRY(VEC_PUSH(&check->baselines, (struct baseline){key, now}));
    key = NULL;
    return 0;
}

static void warn_of_lost_tensors(const struct health_check *check, const struct contents *contents)
{
    size_t had = check->earlier_names.count, has = contents->tensors.count;
    if (has < had && contents->check.format && !contents->past_limits)
        notice(NOTICE_WARNING,
               "'%s' of v%u holds %zu arrays, and the save before it held %zu: it may have been "
               "cut short",
               check->entry->track->path, check->entry->version, has, had);
}

/* One file's tensors, a task each. */
struct tensor_scan {
    struct health_check *check;
    const struct source *source;
    const struct contents *contents;
    size_t next;
    bool read_any;
};

struct tensor_task {
    const struct tensor *tensor;
    struct non_finite_counts health;
    bool readable;
};

static int take_tensor(void *context, void *memory)
{
    struct tensor_scan *scan = context;
    struct tensor_task *task = memory;
    if (scan->next == scan->contents->tensors.count)
        return 0;
    task->tensor = &scan->contents->tensors.items[scan->next++];
    return (int)MIN(MAX(task->tensor->storage_length, 1), INT32_MAX);
}

static int count_tensor(void *context, void *memory)
{
    struct tensor_task *task = memory;
    int result =
        non_finite_count(((struct tensor_scan *)context)->source, task->tensor, &task->health);
    task->readable = result != -ENOTSUP;
    return task->readable ? result : 0;
}

static int judge_tensor(void *context, void *memory)
{
    struct tensor_scan *scan = context;
    struct health_check *check = scan->check;
    const struct tensor_task *task = memory;
    struct non_finite_counts health = task->health;
    uint64_t first = 0;
    scan->read_any |= task->readable;
    if (health.inf)
        TRY(first_infinities(check, task->tensor->name, health.inf, &first));
    if (!check->culprit && (health.nan || health.inf > first))
        check->culprit = str_format(
            "%llu %s in '%s' of '%s'", (unsigned long long)(health.nan ? health.nan : health.inf),
            health.nan ? "NaN" : "Inf", task->tensor->name, check->entry->track->path);
    return 0;
}

static int judge_contents(const struct source *source, const struct contents *contents,
                          void *context)
{
    struct health_check *check = context;
    warn_of_lost_tensors(check, contents);
    /* A pickle that lists no tensors has none. Another format may just not show them. */
    const char *format = contents->check.format;
    bool has_none = !contents->tensors.count && !contents->past_limits && format &&
                    word_among("pickle torch-zip torch-legacy", format, strlen(format));
    struct tensor_scan scan = {check, source, contents, .read_any = has_none};
    struct pipeline pipeline = {
        &scan, sizeof(struct tensor_task), take_tensor, count_tensor, judge_tensor, NULL};
    TRY(pipeline_run(&pipeline, source->size, check->pace));
    check->unreadable |= !scan.read_any;
    return 0;
}

static int judge_file(struct health_check *check, struct entry *entry)
{
    const struct entry *earlier = experiment_previous_of_role(check->history, entry);
    check->entry = entry;
    strings_free(&check->earlier_names);
    if (earlier && (entry_lacks_optimizer(earlier) || !entry_lacks_optimizer(entry)))
        saved_contents_examine(check->history, earlier->track->path, earlier, note_names,
                               &check->earlier_names);
    return saved_contents_examine(check->history, entry->track->path, entry, judge_contents, check);
}

static enum finiteness verdict_on(const struct health_check *check, const struct version *version)
{
    VEC_EACH (verdict, &check->verdicts)
        if (version && verdict->version == version->number)
            return verdict->finite;
    return version ? version->finite : FINITE_UNKNOWN;
}

static int judge_version(struct health_check *check, const struct version *version)
{
    enum finiteness finite = verdict_on(check, history_version(check->history, version->source));
    /* The files that stayed count as well as those that went back. */
    enum finiteness rest = verdict_on(check, history_version(check->history, version->base));
    finite = version->base && finite != FINITE_NO && rest != FINITE_YES ? rest : finite;
    bool has_checkpoint = false;
    VEC_EACH (entry, &version->changes)
        has_checkpoint |= entry_is_checkpoint(*entry);
    free(TAKE(check->culprit, NULL));
    check->unreadable = !has_checkpoint;
    for (size_t i = 0; !version->source && i < version->changes.count; i++) {
        struct entry *entry = version->changes.items[i];
        int result = entry_is_checkpoint(entry) && entry_stored_content(entry)
                         ? judge_file(check, entry)
                         : 0;
        if (result == -EBADMSG || result == -ENOENT || result == -EACCES || result == -ENODATA)
            return 0;
        TRY(result);
    }
    if (!version->source)
        finite = check->culprit ? FINITE_NO : check->unreadable ? FINITE_UNREADABLE : FINITE_YES;
    if (check->culprit &&
        verdict_on(check, experiment_last_complete(check->history, version->experiment,
                                                   version->number)) != FINITE_NO)
        notice(NOTICE_WARNING,
               "v%u in '%s' is not finite: %s. `ckptsafe rollback last-finite` goes back to before "
               "that",
               version->number, check->history->store.dir_path, check->culprit);
    return finite == FINITE_UNKNOWN
               ? 0
               : VEC_PUSH(&check->verdicts, (struct verdict_of){version->number, finite});
}

static int stage_verdicts(struct health_check *check)
{
    VEC_EACH (baseline, &check->baselines)
        TRY(stage_infinities(check->history, baseline->key, baseline->count));
    VEC_EACH (verdict, &check->verdicts)
        if (history_version(check->history, verdict->version)->finite == FINITE_UNKNOWN)
            TRY(stage_health(check->history, verdict->version, verdict->finite));
    return 0;
}

static void forget_verdicts(struct health_check *check)
{
    VEC_EACH (baseline, &check->baselines)
        free(baseline->key);
    VEC_FREE(&check->baselines);
    VEC_FREE(&check->verdicts);
}

static void health_check_free(struct health_check *check)
{
    forget_verdicts(check);
    strings_free(&check->earlier_names);
    free(check->culprit);
}

static int commit_verdicts(struct health_check *check)
{
    int result = check->verdicts.count ? history_lock(check->history, true) : 1;
    if (result == 0) {
        if ((result = stage_verdicts(check)) == 0)
            result = history_commit_if_room(check->history);
        history_unlock(check->history);
    }
    /* In a store that is not ours to write, the verdicts last as long as this process. */
    VEC_EACH (verdict, &check->verdicts)
        history_version(check->history, verdict->version)->finite = verdict->finite;
    forget_verdicts(check);
    return result > 0 || result == -EACCES || result == -EROFS ? 0 : result;
}

int health_check_versions(struct history *history, const struct pace *pace)
{
    CLEANUP(health_check_free) struct health_check check = {history, .pace = pace};
    int result = experiments_update(history);
    for (uint32_t number = 1, count = history_count(history); result == 0 && number <= count;
         number++) {
        const struct version *version = history_kept(history, number);
        if (version && version->finite == FINITE_UNKNOWN)
            result = judge_version(&check, version);
        if (result == 0 && check.verdicts.count >= VERSIONS_PER_COMMIT)
            result = commit_verdicts(&check);
    }
    int committed = commit_verdicts(&check);
    return result < 0 ? result : committed;
}

int health_stage_versions(struct history *history, uint32_t last)
{
    CLEANUP(health_check_free) struct health_check check = {.history = history};
    TRY(experiments_update(history));
    for (uint32_t number = 1; number <= last; number++) {
        const struct version *version = history_kept(history, number);
        if (version && version->finite == FINITE_UNKNOWN && judge_version(&check, version) < 0)
            break;
    }
    return stage_verdicts(&check);
}
