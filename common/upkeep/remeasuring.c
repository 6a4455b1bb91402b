#include "upkeep/remeasuring.h"

#include "fold/evidence/labels.h"
#include "fold/evidence/saved_contents.h"
#include "ledger/descent.h"
#include "ledger/metric_names.h"
#include "upkeep/health.h"
#include "upkeep/weight_sketch.h"

#define VERSIONS_PER_COMMIT 32
/* Beyond that, the files are shards, of which few are asked. */
#define FILES_SUMMARISED 32

struct measuring {
    struct history *history;
    const struct entry *entry;
    file_sketches files;
};

struct measured {
    const struct version *version;
    struct weight_sketch sketch;
};

static int measure_file(const struct source *source, const struct contents *contents, void *context)
{
    struct measuring *measuring = context;
    return weight_sketch_add(&measuring->files, measuring->history, measuring->entry, source,
                             contents);
}

/* It also fills the cache of summaries, so that nothing is read under the lease. A file that cannot
 * be read tells nothing. */
static struct measured measure(struct history *history, const struct version *version)
{
    struct measuring measuring = {.history = history};
    bool has_loss = metric_shows_divergence(version->progress.metric_name);
    VEC_EACH (each, &version->changes) {
        const struct entry *entry = measuring.entry = *each;
        if (entry->type == ENTRY_FILE && each < version->changes.items + FILES_SUMMARISED)
            file_summary_of(history, entry->track->path, entry);
        if (entry_is_checkpoint(entry) && !has_loss)
            saved_contents_examine(history, entry->track->path, entry, measure_file, &measuring);
    }
    struct measured measured = {version, weight_sketch_of(&measuring.files)};
    VEC_FREE(&measuring.files);
    return measured;
}

static int stage_measured(struct history *history, const struct measured *measured)
{
    const struct version *version = measured->version;
    AUTO_VEC changes list = {0};
    if (version->measured)
        return 0;
    VEC_EACH (entry, &version->changes)
        TRY(VEC_PUSH(&list, (struct change){(*entry)->track->path, **entry}));
    TRY(label_metrics(history, version->number, &list, version->kind == VERSION_ADOPT,
                      &version->metrics));
    return stage_weights(history, version->number, &measured->sketch, true);
}

static int commit_measured(struct history *history, const struct measured *batch, size_t count)
{
    TRY(history_lock(history, true));
    int result = 0;
    for (size_t i = 0; result == 0 && i < count; i++)
        result = stage_measured(history, &batch[i]);
    if (result == 0)
        result = history_commit_if_room(history);
    history_unlock(history);
    return result;
}

int remeasure_versions(struct history *history, const struct pace *pace)
{
    struct measured batch[VERSIONS_PER_COMMIT];
    size_t count = 0;
    for (uint32_t number = 1, last = history_count(history); number <= last; number++) {
        const struct version *version = history_kept(history, number);
        if (version && version_is_save(version) && version->finite && !version->measured) {
            batch[count++] = measure(history, version);
            TRY(pace_step(pace, version->size));
        }
        int result = count == COUNT_OF(batch) || (count && number == last)
                         ? commit_measured(history, batch, TAKE(count, 0))
                         : 0;
        if (result < 0)
            return result == -EACCES || result == -EROFS ? 0 : result;
    }
    return 0;
}

int check_and_remeasure(struct history *history, const struct pace *pace)
{
    TRY(health_check_versions(history, pace));
    return remeasure_versions(history, pace);
}
