#include "fold/evidence/labels.h"

#include "fold/evidence/name_labels.h"
#include "fold/evidence/saved_contents.h"
#include "frameworks/frameworks.h"
#include "store/word_lists.h"
#include "sys/path.h"

/* Shards say the same thing a thousand times. */
#define FILES_READ 12
#define SEARCHES_MAX 3
#define VERSIONS_SEARCHED 32
/* A file this small may be just a number. */
#define COUNTER_SIZE_MAX 24

/* The order in which files are asked. */
enum rank {
    RANK_NAME_ONLY, /* its content is never read */
    RANK_PROGRESS,
    RANK_CHECKPOINT,
    RANK_SIDECAR,
    RANK_BEST,
    RANK_YAML, /* most hold settings, so even a name says more */
};

struct labelling {
    struct history *history;
    const changes *list;
    const struct change *newest; /* if only its checkpoint is meant */
    struct progress progress;
};

static enum rank rank_of(const struct change *change)
{
    const char *name = path_base(change->path), *dot = strrchr(name, '.');
    const char *extension = dot ? dot + 1 : "";
    if (change->entry.type != ENTRY_FILE || framework_with(TRAIT_NO_PROGRESS, name))
        return RANK_NAME_ONLY;
    if (framework_with(TRAIT_PROGRESS, name))
        return RANK_PROGRESS;
    if (word_among("yaml yml", extension, strlen(extension)))
        return text_mentions(name, "arg param opt cfg conf setting hyp") ? RANK_NAME_ONLY
                                                                         : RANK_YAML;
    if (!change->entry.minor)
        return role_is_best(change->path) || role_is_backup(change->path) ? RANK_BEST
                                                                          : RANK_CHECKPOINT;
    return word_among("json", extension, strlen(extension)) ||
                   change->entry.stamp.size <= COUNTER_SIZE_MAX
               ? RANK_SIDECAR
               : RANK_NAME_ONLY;
}

static const struct change *newest_checkpoint(const changes *list)
{
    const struct change *newest = NULL;
    VEC_EACH (change, list)
        if (entry_is_checkpoint(&change->entry) &&
            (!newest || role_is_best(newest->path) > role_is_best(change->path) ||
             (role_is_best(newest->path) == role_is_best(change->path) &&
              change->entry.stamp.mtime >= newest->entry.stamp.mtime)))
            newest = change;
    return newest;
}

static bool same_checkpoint(const struct change *a, const struct change *b)
{
    CLEANUP(role_free) struct role first = {0}, second = {0};
    return role_of(a->path, &first) == 0 && role_of(b->path, &second) == 0 &&
           first.count == second.count;
}

/* A best is of an earlier epoch as often as not. */
static bool may_ask(const struct labelling *labelling, const struct change *change, enum rank rank)
{
    bool placed = !isnan(labelling->progress.epoch) || !isnan(labelling->progress.step);
    return change->entry.type != ENTRY_GONE && rank_of(change) == rank &&
           !(role_is_best(change->path) && (placed || rank == RANK_NAME_ONLY)) &&
           (!labelling->newest || same_checkpoint(change, labelling->newest));
}

/* A text that is just a number counts what its name says: epoch.txt, last_step. */
static struct progress progress_of_counter(const char *name, const struct content_facts *holds)
{
    struct progress progress = NO_PROGRESS;
    if (!holds->text || strpbrk(holds->text, ":="))
        return progress;
    if (text_mentions(name, "epoch") || framework_with(TRAIT_COUNTS_EPOCH, name))
        progress.epoch = isnan(holds->epoch) ? holds->step : holds->epoch;
    else if (text_mentions(name, "step iter"))
        progress.step = holds->step;
    return progress;
}

static void ask_contents(struct labelling *labelling, enum rank rank)
{
    struct progress *progress = &labelling->progress;
    size_t asked = 0;
    VEC_EACH (change, labelling->list) {
        if (asked == FILES_READ ||
            (!isnan(progress->epoch) && !isnan(progress->step) && *progress->metric_name))
            return;
        if (!may_ask(labelling, change, rank))
            continue;
        asked++;
        const struct file_summary *summary =
            file_summary_of(labelling->history, change->path, &change->entry);
        if (!summary)
            continue;
        struct progress counter = progress_of_counter(path_base(change->path), &summary->holds);
        progress_fill(progress, &summary->progress);
        progress_fill(progress, &counter);
    }
}

static void ask_names(struct labelling *labelling, enum rank rank)
{
    const changes *found = labelling->newest ? labelling->list : NULL;
    size_t searches = 0;
    VEC_EACH (change, labelling->list)
        if (searches < SEARCHES_MAX && change->entry.type == ENTRY_FILE &&
            strpbrk(change->path, "0123456789") && may_ask(labelling, change, rank))
            searches += name_labels_fill(labelling->history, change, found, &labelling->progress);
}

struct progress label_changes(struct history *history, const changes *list, bool newest_only)
{
    struct labelling labelling = {history, list, newest_only ? newest_checkpoint(list) : NULL,
                                  .progress = NO_PROGRESS};
    for (enum rank rank = RANK_PROGRESS; rank <= RANK_SIDECAR; rank++)
        ask_contents(&labelling, rank);
    for (enum rank rank = RANK_NAME_ONLY; rank <= RANK_SIDECAR; rank++)
        ask_names(&labelling, rank);
    ask_contents(&labelling, RANK_BEST);
    ask_names(&labelling, RANK_BEST);
    ask_contents(&labelling, RANK_YAML);
    return labelling.progress;
}

/* The step of the checkpoint before this one, or NAN. */
static double step_before(const struct history *history, const struct version *version)
{
    for (uint32_t back = 1; back < MIN(version->number, VERSIONS_SEARCHED); back++) {
        const struct version *before = history_version(history, version->number - back);
        if (before && !before->incomplete && before->progress.step < version->progress.step)
            return before->progress.step;
    }
    return NAN;
}

static bool is_of_another_time(const struct progress *file, const struct progress *version)
{
    return islessgreater(file->epoch, version->epoch) || islessgreater(file->step, version->step);
}

static int add_metrics(struct labelling *labelling, const struct version *version,
                       const struct change *change, enum rank rank, metrics *list)
{
    const struct file_summary *summary =
        file_summary_of(labelling->history, change->path, &change->entry);
    if (!summary ||
        (rank == RANK_BEST && is_of_another_time(&summary->progress, &version->progress)))
        return 0;
    /* What was logged by the checkpoint before says nothing of this one. */
    double before = step_before(labelling->history, version);
    VEC_EACH (saved, &summary->metrics)
        if (!(saved->step <= before))
            TRY(metrics_add(list, saved->metric));
    return 0;
}

static bool may_give_metrics(const struct labelling *labelling, const struct change *change)
{
    return change->entry.type == ENTRY_FILE &&
           (!labelling->newest || same_checkpoint(change, labelling->newest));
}

int label_metrics(struct history *history, uint32_t number, const changes *list, bool newest_only,
                  const metrics *known)
{
    struct labelling labelling = {history, list,
                                  .newest = newest_only ? newest_checkpoint(list) : NULL};
    const struct version *version = history_version(history, number);
    AUTO_VEC metrics found = {0};
    for (size_t i = 0; known && i < known->count; i++)
        TRY(metrics_add(&found, known->items[i]));
    for (enum rank rank = RANK_PROGRESS; rank <= RANK_YAML; rank++) {
        size_t asked = 0;
        VEC_EACH (change, list)
            if (asked < FILES_READ && rank_of(change) == rank &&
                may_give_metrics(&labelling, change)) {
                asked++;
                TRY(add_metrics(&labelling, version, change, rank, &found));
            }
    }
    size_t asked = 0;
    VEC_EACH (change, list)
        if (asked < FILES_READ && strpbrk(change->path, "0123456789") &&
            may_give_metrics(&labelling, change)) {
            asked++;
            TRY(file_metrics_add_named(change->path, &history->arena, &found));
        }
    return stage_metrics(history, number, &found);
}
