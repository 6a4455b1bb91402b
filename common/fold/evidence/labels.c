#include "fold/evidence/labels.h"

#include "fold/evidence/saved_contents.h"
#include "frameworks/frameworks.h"
#include "sets/parts.h"
#include "sys/path.h"

/* Shards say the same thing a thousand times. */
#define FILES_READ 12

void progress_fill(struct progress *progress, const struct progress *other)
{
    progress->epoch = isnan(progress->epoch) ? other->epoch : progress->epoch;
    progress->step = isnan(progress->step) ? other->step : progress->step;
    if (!*progress->metric_name) {
        progress->metric = other->metric;
        memcpy(progress->metric_name, other->metric_name, sizeof other->metric_name);
    }
}

/* Lower is asked first; negative is never asked. */
static int rank_of(const struct change *change)
{
    const char *name = path_base(change->path);
    if (change->entry.type != ENTRY_FILE || framework_with(TRAIT_NO_PROGRESS, name))
        return -1;
    if (framework_with(TRAIT_PROGRESS, name))
        return 0;
    if (change->entry.minor)
        return str_ends(name, ".json") ? 2 : -1;
    return role_is_best(change->path) ? 3 : 1;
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

struct progress label_changes(struct history *history, const changes *list, bool newest_only)
{
    struct progress progress = NO_PROGRESS, named = NO_PROGRESS;
    const struct change *newest = newest_only ? newest_checkpoint(list) : NULL;
    size_t read = 0;
    for (int rank = -1; rank <= 3; rank++)
        VEC_EACH (change, list) {
            if (rank_of(change) != rank || change->entry.type == ENTRY_GONE ||
                (newest && !same_checkpoint(change, newest)))
                continue;
            /* A best is of an earlier epoch as often as not. */
            bool placed = !isnan(progress.epoch) || !isnan(progress.step) || !isnan(named.epoch) ||
                          !isnan(named.step);
            if (role_is_best(change->path) && (placed || rank < 0))
                continue;
            CLEANUP(role_free) struct role role = {0};
            size_t experiment_folder =
                history->numbering ? numbered_folder_of(change->path, true) : 0;
            if (role_of(change->path + experiment_folder, &role) == 0) {
                named.epoch = isnan(named.epoch) && role.epoch != NO_NUMBER ? (double)role.epoch
                                                                            : named.epoch;
                named.step =
                    isnan(named.step) && role.step != NO_NUMBER ? (double)role.step : named.step;
            }
            bool all_known =
                !isnan(progress.epoch) && !isnan(progress.step) && *progress.metric_name;
            const struct file_summary *file_summary =
                rank >= 0 && !all_known && read++ < FILES_READ
                    ? file_summary_of(history, change->path, &change->entry)
                    : NULL;
            if (file_summary)
                progress_fill(&progress, &file_summary->progress);
        }
    /* A number without a word is taken for an epoch, unless the content says that it is the step.
     */
    if (isnan(progress.epoch) && named.epoch != progress.step)
        progress.epoch = named.epoch;
    if (isnan(progress.step))
        progress.step = named.step;
    return progress;
}
