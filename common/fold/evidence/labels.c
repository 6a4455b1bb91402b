#include "fold/evidence/labels.h"

#include "fold/live_files.h"
#include "frameworks/frameworks.h"
#include "sets/parts.h"
#include "sets/pointers.h"
#include "sys/path.h"

/* Shards say the same thing a thousand times. */
#define FILES_READ 12

static int examine(const struct source *source, const char *path,
                   int (*use)(const struct source *source, const struct contents *contents,
                              void *context),
                   void *context)
{
    CLEANUP(contents_free) struct contents contents = {0};
    TRY(format_contents(source, path_base(path), &contents));
    return use(source, &contents, context);
}

/* The live file or a loose copy, if it is still as it was saved. */
static int open_as_saved(struct history *history, const char *path, const struct entry *entry)
{
    struct stat status;
    AUTO_CLOSE int live = live_open(history, path, &status);
    struct stamp stamp = live < 0 ? (struct stamp){0} : stamp_of(&status);
    if (live >= 0 && stamp_proves_unchanged(&stamp, &entry->stamp))
        return TAKE(live, -1);
    AUTO_CLOSE int copy = objects_open_loose(history->objects, entry->hash);
    TRY(copy < 0 ? copy : sys_result(fstat(copy, &status)));
    stamp = stamp_of(&status);
    bool never_live = stamp.inode != entry->stamp.inode && status.st_nlink == 1 &&
                      stamp.size == entry->stamp.size;
    return never_live || stamp_proves_unchanged(&stamp, &entry->stamp) ? TAKE(copy, -1) : -ESTALE;
}

int content_examine(struct history *history, const char *path, const struct entry *entry,
                    int (*use)(const struct source *source, const struct contents *contents,
                               void *context),
                    void *context)
{
    AUTO_CLOSE int fd = open_as_saved(history, path, entry);
    if (fd >= 0) { /* which saves hashing or decoding it */
        struct source source = source_of_fd(fd, entry->stamp.size);
        return examine(&source, path, use, context);
    }
    struct object *object;
    TRY(object_open(history->objects, entry->hash, &object));
    int result = examine(object_source(object), path, use, context);
    object_close(object);
    return result;
}

struct finder {
    struct finding finding;
    struct arena *arena;
};

static int find_in(const struct source *source, const struct contents *contents, void *context)
{
    struct finder *finder = context;
    struct progress progress = contents_progress(contents);
    finder->finding = (struct finding){progress,
                                       {part_of_contents(contents), progress.epoch, progress.step,
                                        .json_ends_early = contents->json_ends_early}};
    if (contents->check.format || source->size > POINTER_SIZE_MAX)
        return 0;
    char *text = arena_alloc(finder->arena, source->size + 1);
    TRY(text ? source_read(source, text, source->size, 0) : -ENOMEM);
    finder->finding.holds.text = strlen(text) == source->size ? text : NULL;
    pointer_read_step(&finder->finding.holds);
    return 0;
}

const struct finding *finding_of(struct history *history, const char *path,
                                 const struct entry *entry)
{
    struct finding *finding = map_get(&history->findings, hash_text(entry->hash).text);
    struct finder finder = {.arena = &history->arena};
    if (finding || content_examine(history, path, entry, find_in, &finder) < 0)
        return finding;
    const char *key = arena_text(&history->arena, hash_text(entry->hash).text);
    if (!key || !(finding = arena_alloc(&history->arena, sizeof *finding)))
        return NULL;
    *finding = finder.finding;
    map_put(&history->findings, key, finding);
    return finding;
}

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
            size_t home = history->numbering ? numbered_folder_of(change->path, true) : 0;
            if (role_of(change->path + home, &role) == 0) {
                named.epoch = isnan(named.epoch) && role.epoch != NO_NUMBER ? (double)role.epoch
                                                                            : named.epoch;
                named.step =
                    isnan(named.step) && role.step != NO_NUMBER ? (double)role.step : named.step;
            }
            bool all_known =
                !isnan(progress.epoch) && !isnan(progress.step) && *progress.metric_name;
            const struct finding *finding = rank >= 0 && !all_known && read++ < FILES_READ
                                                ? finding_of(history, change->path, &change->entry)
                                                : NULL;
            if (finding)
                progress_fill(&progress, &finding->progress);
        }
    /* A number without a word is taken for an epoch, unless the content says that it is the step.
     */
    if (isnan(progress.epoch) && named.epoch != progress.step)
        progress.epoch = named.epoch;
    if (isnan(progress.step))
        progress.step = named.step;
    return progress;
}
