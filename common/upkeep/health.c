#include "upkeep/health.h"

#include "fold/evidence/experiment_index.h"
#include "fold/evidence/labels.h"
#include "objects/pipeline.h"
#include "store/names.h"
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
struct judge {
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
static int first_infinities(struct judge *judge, const char *name, uint64_t now, uint64_t *first)
{
    const char *role = track_role(judge->history, judge->entry->track)->name;
    AUTO_FREE char *key = str_format("%s:%s", role, name);
    if (!key)
        return -ENOMEM;
    const uint64_t *recorded = map_get(&judge->history->infinities, key);
    VEC_EACH (baseline, &judge->baselines)
        recorded = !recorded && str_equal(baseline->key, key) ? &baseline->count : recorded;
    *first = recorded ? *recorded : 0;
    if (recorded || strings_have(&judge->earlier_names, name))
        return 0;
    *first = now;
    TRY(VEC_PUSH(&judge->baselines, (struct baseline){key, now}));
    key = NULL;
    return 0;
}

static void warn_of_lost_tensors(const struct judge *judge, const struct contents *contents)
{
    size_t had = judge->earlier_names.count, has = contents->tensors.count;
    if (has < had && contents->check.format && !contents->past_limits)
        notice(NOTICE_WARNING,
               "'%s' of v%u holds %zu arrays, and the save before it held %zu: it may have been "
               "cut short",
               judge->entry->track->path, judge->entry->version, has, had);
}

/* One file's tensors, a job each. */
struct scan {
    struct judge *judge;
    const struct source *source;
    const struct contents *contents;
    size_t next;
    bool read_any;
};

struct job {
    const struct tensor *tensor;
    struct health health;
    bool readable;
};

static int take_tensor(void *context, void *memory)
{
    struct scan *scan = context;
    struct job *job = memory;
    if (scan->next == scan->contents->tensors.count)
        return 0;
    job->tensor = &scan->contents->tensors.items[scan->next++];
    return (int)MIN(MAX(job->tensor->storage_length, 1), INT32_MAX);
}

static int count_tensor(void *context, void *memory)
{
    struct job *job = memory;
    int result = tensor_health(((struct scan *)context)->source, job->tensor, &job->health);
    job->readable = result != -ENOTSUP;
    return job->readable ? result : 0;
}

static int judge_tensor(void *context, void *memory)
{
    struct scan *scan = context;
    struct judge *judge = scan->judge;
    const struct job *job = memory;
    struct health health = job->health;
    uint64_t first = 0;
    scan->read_any |= job->readable;
    TRY(health.inf ? first_infinities(judge, job->tensor->name, health.inf, &first) : 0);
    if (!judge->culprit && (health.nan || health.inf > first))
        judge->culprit = str_format(
            "%llu %s in '%s' of '%s'", (unsigned long long)(health.nan ? health.nan : health.inf),
            health.nan ? "NaN" : "Inf", job->tensor->name, judge->entry->track->path);
    return 0;
}

static int judge_contents(const struct source *source, const struct contents *contents,
                          void *context)
{
    struct judge *judge = context;
    warn_of_lost_tensors(judge, contents);
    /* A pickle that lists no tensors has none. Another format may just not show them. */
    const char *format = contents->check.format;
    bool has_none = !contents->tensors.count && !contents->past_limits && format &&
                    word_among("pickle torch-zip torch-legacy", format, strlen(format));
    struct scan scan = {judge, source, contents, .read_any = has_none};
    struct pipeline pipeline = {&scan,        sizeof(struct job), take_tensor,
                                count_tensor, judge_tensor,       NULL};
    TRY(pipeline_run(&pipeline, source->size, judge->pace));
    judge->unreadable |= !scan.read_any;
    return 0;
}

static int judge_file(struct judge *judge, struct entry *entry)
{
    const struct entry *earlier = experiment_previous_of_role(judge->history, entry);
    judge->entry = entry;
    strings_free(&judge->earlier_names);
    if (earlier)
        content_examine(judge->history, earlier->track->path, earlier, note_names,
                        &judge->earlier_names);
    return content_examine(judge->history, entry->track->path, entry, judge_contents, judge);
}

static enum finiteness verdict_on(const struct judge *judge, const struct version *version)
{
    VEC_EACH (verdict, &judge->verdicts)
        if (version && verdict->version == version->number)
            return verdict->finite;
    return version ? version->finite : FINITE_UNKNOWN;
}

static int judge_version(struct judge *judge, const struct version *version)
{
    enum finiteness finite = verdict_on(judge, history_version(judge->history, version->source));
    /* The files that stayed count as well as those that went back. */
    enum finiteness rest = verdict_on(judge, history_version(judge->history, version->base));
    finite = version->base && finite != FINITE_NO && rest != FINITE_YES ? rest : finite;
    bool has_checkpoint = false;
    VEC_EACH (entry, &version->changes)
        has_checkpoint |= entry_is_checkpoint(*entry);
    free(TAKE(judge->culprit, NULL));
    judge->unreadable = !has_checkpoint;
    for (size_t i = 0; !version->source && i < version->changes.count; i++) {
        int result = entry_is_checkpoint(version->changes.items[i])
                         ? judge_file(judge, version->changes.items[i])
                         : 0;
        if (result == -EBADMSG || result == -ENOENT || result == -EACCES || result == -ENODATA)
            return 0;
        TRY(result);
    }
    if (!version->source)
        finite = judge->culprit ? FINITE_NO : judge->unreadable ? FINITE_UNREADABLE : FINITE_YES;
    if (judge->culprit &&
        verdict_on(judge, experiment_last_complete(judge->history, version->experiment,
                                                   version->number)) != FINITE_NO)
        notice(NOTICE_WARNING,
               "v%u in '%s' is not finite: %s. `ckptsafe rollback last-finite` goes back to before "
               "that",
               version->number, judge->history->store.dir_path, judge->culprit);
    return finite == FINITE_UNKNOWN
               ? 0
               : VEC_PUSH(&judge->verdicts, (struct verdict_of){version->number, finite});
}

static int stage_verdicts(struct judge *judge)
{
    VEC_EACH (baseline, &judge->baselines)
        TRY(stage_infinities(judge->history, baseline->key, baseline->count));
    VEC_EACH (verdict, &judge->verdicts)
        if (history_version(judge->history, verdict->version)->finite == FINITE_UNKNOWN)
            TRY(stage_health(judge->history, verdict->version, verdict->finite));
    return history_commit(judge->history);
}

static int commit_verdicts(struct judge *judge)
{
    int result = judge->verdicts.count ? history_lock(judge->history, true) : 1;
    if (result == 0) {
        result = stage_verdicts(judge);
        history_unlock(judge->history);
    }
    /* In a store that is not ours to write, the verdicts last as long as this process. */
    VEC_EACH (verdict, &judge->verdicts)
        history_version(judge->history, verdict->version)->finite = verdict->finite;
    VEC_EACH (baseline, &judge->baselines)
        free(baseline->key);
    VEC_FREE(&judge->baselines);
    VEC_FREE(&judge->verdicts);
    return result > 0 || result == -EACCES || result == -EROFS ? 0 : result;
}

int health_judge(struct history *history, const struct pace *pace)
{
    struct judge judge = {history, .pace = pace};
    int result = experiments_update(history);
    for (uint32_t number = 1, count = history_count(history); result == 0 && number <= count;
         number++) {
        const struct version *version = history_kept(history, number);
        if (version && version->finite == FINITE_UNKNOWN)
            result = judge_version(&judge, version);
        if (result == 0 && judge.verdicts.count >= VERSIONS_PER_COMMIT)
            result = commit_verdicts(&judge);
    }
    int committed = commit_verdicts(&judge);
    strings_free(&judge.earlier_names);
    free(judge.culprit);
    return result < 0 ? result : committed;
}
