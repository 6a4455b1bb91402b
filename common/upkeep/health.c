#include "upkeep/health.h"

#include "fold/evidence/experiment_index.h"
#include "fold/evidence/saved_contents.h"
#include "formats/tensors/non_finite.h"
#include "ledger/dropped_state.h"
#include "ledger/record_writing.h"
#include "objects/pipeline.h"
#include "store/word_lists.h"
#include "sys/notice.h"
#include "upkeep/baselines.h"
#include "upkeep/weight_sketch.h"

#define VERSIONS_PER_COMMIT 64

struct verdict_of {
    uint32_t version;
    enum finiteness finite;
};

/* Verdicts are reached without the ledger's lease, and committed in batches. */
struct health_check {
    struct history *history;
    const struct pace *pace;
    VEC(struct verdict_of) verdicts;
    baselines baselines;

    /* Of the version at hand: */
    char *culprit, *first_nan; /* the second is in a tensor that may always have had it */
    size_t with_nans, without; /* its tensors of floats */
    size_t baselines_before;
    bool unreadable;
    file_sketches sketches;

    struct tensor_past past; /* of the file at hand */
};

static void warn_of_lost_tensors(const struct health_check *check, const struct contents *contents)
{
    size_t had = check->past.names.count, has = contents->tensors.count;
    if (has < had && contents->check.format && !contents->past_limits)
        notice(NOTICE_WARNING,
               "'%s' of v%u holds %zu arrays, and the save before it held %zu: it may have been "
               "cut short",
               check->past.entry->track->path, check->past.entry->version, has, had);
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

static void describe(char **text, const struct health_check *check, const struct tensor *tensor,
                     uint64_t count, const char *what)
{
    if (!*text)
        *text = str_format("%llu %s in '%s' of '%s'", (unsigned long long)count, what, tensor->name,
                           check->past.entry->track->path);
}

static int judge_tensor(void *context, void *memory)
{
    struct tensor_scan *scan = context;
    struct health_check *check = scan->check;
    const struct tensor_task *task = memory;
    const struct tensor *tensor = task->tensor;
    struct non_finite_counts found = task->health, allowed;
    scan->read_any |= task->readable;
    if (!task->readable || !dtype_is_float(tensor->dtype))
        return 0;
    TRY(baselines_allow(&check->baselines, &check->past, tensor->name, found, &allowed));
    check->with_nans += found.nan > 0;
    check->without += !found.nan && !found.inf && tensor->rank;
    if (found.nan)
        describe(found.nan > allowed.nan ? &check->culprit : &check->first_nan, check, tensor,
                 found.nan, "NaN");
    if (found.inf > allowed.inf)
        describe(&check->culprit, check, tensor, found.inf, "Inf");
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
    return weight_sketch_add(&check->sketches, check->history, check->past.entry, source, contents);
}

static enum finiteness verdict_on(const struct health_check *check, const struct version *version)
{
    VEC_EACH (verdict, &check->verdicts)
        if (version && verdict->version == version->number)
            return verdict->finite;
    return version ? version->finite : FINITE_UNKNOWN;
}

static bool has_only_diverged(const struct health_check *check, uint32_t before)
{
    bool diverged = false;
    for (uint32_t number = 1; number < before; number++) {
        enum finiteness finite = verdict_on(check, history_version(check->history, number));
        if (finiteness_is_sound(finite))
            return false;
        diverged |= finite == FINITE_NO;
    }
    return diverged;
}

static int judge_file(struct health_check *check, struct entry *entry)
{
    tensor_past_free(&check->past);
    check->past = tensor_past_of(check->history, entry);
    check->past.starts_over = has_only_diverged(check, entry->version);
    return saved_contents_examine(check->history, entry->track->path, entry, judge_contents, check);
}

/* A divergence reaches the loss and most tensors. So a run that begins with NaNs is taken for
 * healthy only if they are in no more tensors than they spare. */
static enum finiteness verdict_on_files(struct health_check *check, const struct version *version)
{
    bool loss_is_nan = *version->progress.metric_name && isnan(version->progress.metric) &&
                       strcasestr(version->progress.metric_name, "loss");
    if (!check->culprit && baselines_raise_nans(&check->baselines, check->baselines_before) &&
        (loss_is_nan || check->with_nans > check->without))
        check->culprit = TAKE(check->first_nan, NULL);
    if (check->culprit)
        baselines_withdraw_nans(&check->baselines, check->baselines_before);
    return check->culprit      ? FINITE_NO
           : check->unreadable ? FINITE_UNREADABLE
           : check->with_nans  ? FINITE_OLD_NANS
                               : FINITE_YES;
}

static void warn_of_verdict(const struct health_check *check, const struct version *version,
                            enum finiteness finite)
{
    const struct version *before =
        experiment_last_complete(check->history, version->experiment, version->number);
    const char *dir = check->history->store.dir_path;
    if (check->culprit && verdict_on(check, before) != FINITE_NO)
        notice(NOTICE_WARNING,
               "v%u in '%s' is not finite: %s. `ckptsafe rollback last-good` goes back to before "
               "that",
               version->number, dir, check->culprit);
    else if (finite == FINITE_OLD_NANS && check->first_nan &&
             baselines_raise_nans(&check->baselines, check->baselines_before))
        notice(
            NOTICE_WARNING,
            "v%u in '%s' has %s, which is saved for the first time. Only further NaNs will count "
            "as a divergence",
            version->number, dir, check->first_nan);
}

static int judge_version(struct health_check *check, const struct version *version)
{
    enum finiteness finite = verdict_on(check, history_version(check->history, version->source));
    /* The files that stayed count as well as those that went back. */
    enum finiteness rest = verdict_on(check, history_version(check->history, version->base));
    if (version->base && finite != FINITE_NO && rest != FINITE_YES &&
        (rest != FINITE_OLD_NANS || finite == FINITE_YES))
        finite = rest;
    bool has_checkpoint = false;
    VEC_EACH (entry, &version->changes)
        has_checkpoint |= entry_is_checkpoint(*entry);
    free(TAKE(check->culprit, NULL));
    free(TAKE(check->first_nan, NULL));
    check->with_nans = check->without = check->sketches.count = 0;
    check->baselines_before = check->baselines.count;
    check->unreadable = !has_checkpoint;
    for (size_t i = 0; !version->source && i < version->changes.count; i++) {
        struct entry *entry = version->changes.items[i];
        int result = entry_is_checkpoint(entry) && entry_stored_content(entry)
                         ? judge_file(check, entry)
                         : 0;
        if (result < 0)
            baselines_withdraw_nans(&check->baselines, check->baselines_before);
        if (result == -EBADMSG || result == -ENOENT || result == -EACCES || result == -ENODATA)
            return 0;
        TRY(result);
    }
    if (!version->source)
        finite = verdict_on_files(check, version);
    warn_of_verdict(check, version, finite);
    if (finite == FINITE_UNKNOWN)
        return 0;
    struct weight_sketch sketch = weight_sketch_of(&check->sketches);
    TRY(stage_weights(check->history, version->number, &sketch, false));
    return VEC_PUSH(&check->verdicts, (struct verdict_of){version->number, finite});
}

static int stage_verdicts(struct health_check *check)
{
    VEC_EACH (baseline, &check->baselines)
        TRY(stage_baseline(check->history, baseline->of_nans, baseline->key, baseline->count));
    VEC_EACH (verdict, &check->verdicts)
        if (history_version(check->history, verdict->version)->finite == FINITE_UNKNOWN)
            TRY(stage_health(check->history, verdict->version, verdict->finite));
    return 0;
}

static void forget_verdicts(struct health_check *check)
{
    baselines_free(&check->baselines);
    VEC_FREE(&check->verdicts);
}

static void health_check_free(struct health_check *check)
{
    forget_verdicts(check);
    tensor_past_free(&check->past);
    free(check->culprit);
    free(check->first_nan);
    VEC_FREE(&check->sketches);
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
    check->history->spikes_known &= !check->verdicts.count;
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
