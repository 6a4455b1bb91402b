#include "fold/evidence/saved_contents.h"

#include "fold/live_files.h"
#include "ledger/dropped_state.h"
#include "objects/content_reader.h"
#include "sets/parts.h"
#include "sets/pointers.h"
#include "spool/copies.h"
#include "sys/path.h"

static int examine(const struct source *source, const char *path, const struct entry *entry,
                   contents_user *use, void *context)
{
    CLEANUP(contents_free) struct contents contents = {0};
    TRY(contents_read(source, path_base(path), &contents));
    entry_unlist_dropped(entry, &contents);
    return use(source, &contents, context);
}

/* A loose copy, if it is still as it was saved. */
static int open_unchanged_copy(struct history *history, const struct entry *entry, bool afresh)
{
    struct stat status;
    AUTO_CLOSE int copy = objects_open_loose(history->objects, entry->hash, afresh);
    TRY(copy);
    TRY(sys_result(fstat(copy, &status)));
    struct stamp stamp = stamp_of(&status);
    bool never_live = stamp.inode != entry->stamp.inode && status.st_nlink == 1 &&
                      stamp.size == entry->stamp.size;
    return never_live || stamp_proves_unchanged(&stamp, &entry->stamp) ? TAKE(copy, -1) : -ESTALE;
}

/* A reflink has no page cache of its own, but on NFS a live file is better left alone. */
static int open_plain_file(struct history *history, const char *path, const struct entry *entry)
{
    int copy = spool_copy_open_intact(entry->hash);
    if (copy >= 0)
        return copy;
    bool on_nfs = disk_of(history->store.dir).nfs;
    int fd = on_nfs ? -1 : live_open_as_saved(history, path, entry);
    return fd < 0 ? open_unchanged_copy(history, entry, on_nfs) : fd;
}

int saved_contents_examine(struct history *history, const char *path, const struct entry *entry,
                           contents_user *use, void *context)
{
    if (entry->optimizer == OPTIMIZER_FILE_GONE)
        return -ENOENT;
    bool whole = !entry_lacks_optimizer(entry);
    AUTO_CLOSE int fd = whole ? open_plain_file(history, path, entry) : -1;
    if (fd >= 0) { /* which saves hashing or decoding it */
        struct source source = source_of_fd(fd, entry->stamp.size);
        return examine(&source, path, entry, use, context);
    }
    struct content_reader *object;
    TRY(content_reader_open(history->objects, whole ? entry->hash : entry->rest, &object));
    int result = examine(content_reader_source(object), path, entry, use, context);
    content_reader_close(object);
    return result;
}

struct summarising {
    struct file_summary file_summary;
    struct arena *arena;
};

static int summarise(const struct source *source, const struct contents *contents, void *context)
{
    struct summarising *summarising = context;
    struct progress progress = progress_of_contents(contents);
    summarising->file_summary = (struct file_summary){
        progress, .holds = {part_of_contents(contents), progress.epoch, progress.step,
                            .json_ends_early = contents->json_ends_early}};
    TRY(file_metrics_of(contents, summarising->arena, &summarising->file_summary.metrics));
    if (contents->check.format || source->size > POINTER_SIZE_MAX)
        return 0;
    char *text = arena_alloc(summarising->arena, source->size + 1);
    if (!text)
        return -ENOMEM;
    TRY(source_read(source, text, source->size, 0));
    summarising->file_summary.holds.text = strlen(text) == source->size ? text : NULL;
    pointer_read_step(&summarising->file_summary.holds);
    return 0;
}

const struct file_summary *file_summary_of(struct history *history, const char *path,
                                           const struct entry *entry)
{
    struct file_summary *file_summary = map_get(&history->summaries, hash_text(entry->hash).text);
    struct summarising summarising = {.arena = &history->arena};
    if (file_summary || saved_contents_examine(history, path, entry, summarise, &summarising) < 0)
        return file_summary;
    const char *key = arena_text(&history->arena, hash_text(entry->hash).text);
    if (!key || !(file_summary = arena_alloc(&history->arena, sizeof *file_summary)))
        return NULL;
    *file_summary = summarising.file_summary;
    map_put(&history->summaries, key, file_summary);
    return file_summary;
}
