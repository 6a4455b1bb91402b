#include "spool/queuing.h"

#include "save/completeness.h"
#include "save/first_saves.h"
#include "spool/announcements.h"
#include "spool/drainer.h"
#include "spool/owners.h"
#include "spool/view.h"
#include "store/log/run_trail.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "sys/notice.h"
#include "sys/path.h"

struct spool_entry queuing_entry(enum spool_kind kind, const struct place *place)
{
    return (struct spool_entry){spool_entry_new_id(),
                                .kind = kind,
                                .path = place->path,
                                .dir = place->dir,
                                .mount = spool_entry_find_mount(place->dir),
                                .owner = owner_self(),
                                .disk = disk_at(*place->dir ? place->dir : "/").name};
}

static bool is_small_text(const struct spool_entry *entry)
{
    return entry->kind == SPOOL_SAVE &&
           (entry->flags & (SPOOLED_NAMED | SPOOLED_TEMP | SPOOLED_STARTED)) == SPOOLED_NAMED;
}

/* A file of metrics may be rewritten at every step. Of those that wait side by side, with no
 * checkpoint between them, only the last need drain. */
static const struct spool_entry *find_outdated(const struct queue *queue,
                                               const struct spool_entry *entry)
{
    for (size_t i = queue->entries.count; is_small_text(entry) && i-- > 0;) {
        const struct spool_entry *earlier = &queue->entries.items[i];
        if (!earlier->turn || !is_small_text(earlier))
            break;
        if (str_equal(earlier->path, entry->path))
            return (earlier->flags & SPOOLED_RECORDED) && !(entry->flags & SPOOLED_RECORDED)
                       ? NULL
                       : earlier;
    }
    return NULL;
}

static int make_symlink(const struct spool *spool, struct spool_entry *entry, const char *target)
{
    AUTO_CLOSE int folder = spool_folder(spool, SPOOL_FILES);
    TRY(folder);
    TRY(sys_result(symlinkat(target, folder, entry->file)));
    TRY(stamp_at(folder, entry->file, &entry->after));
    return file_sync(folder);
}

static int take_turn(struct spool *spool, struct spool_entry *entry, const char *target,
                     struct spool_entry *outdated, struct arena *arena)
{
    AUTO_SIGHT struct sight sight = {0};
    SPOOL_LOCKED(spool, true);
    if ((entry->flags & SPOOLED_OPEN) && !queue_find(spool->queue, entry->id))
        return -ENOENT;
    if (target)
        TRY(make_symlink(spool, entry, target));
    TRY(view_locate_queued(spool, spool_entry_target(entry), &sight));
    TRY(stamp_at(AT_FDCWD, sight.real, &entry->before));
    const struct spool_entry *earlier = find_outdated(spool->queue, entry);
    struct spool_entry old = earlier ? *earlier : (struct spool_entry){0}, queued = *entry;
    TRY(spool_entry_keep(&old, arena));
    if (earlier) { /* it makes the file as that one would have */
        queued.before = old.before;
        queued.mode = old.mode;
        queued.made = old.made;
    }
    queued.flags &= ~(SPOOLED_OPEN | SPOOLED_RENAMING | SPOOLED_PLACEHOLDER);
    TRY(queue_put(spool->queue, spool->root, &queued));
    entry->flags = queued.flags;
    if (earlier && queue_remove(spool->queue, spool->root, old.id) == 0)
        *outdated = old;
    return 0;
}

static void end_announcement(const struct spool_entry *entry)
{
    AUTO_STORE struct store store = STORE_CLOSED;
    if (entry->log && store_open(entry->dir, false, &store) == 0)
        announcement_end(&store, entry, EVENT_CANCELLED);
}

static int announce(const struct spool *spool, struct spool_entry *entry, struct arena *arena)
{
    drainer_ask_to_give_way(spool);
    AUTO_WRITER_LOG struct writer_log log = writer_log_open(entry->dir);
    AUTO_FREE char *file = entry->file ? spool_file_path(spool, entry) : NULL;
    TRY(announcement_make(&log, entry, arena));
    if (file && spool_entry_is_major(entry))
        first_saves_note(&log,
                         &(struct event){.began = entry->began,
                                         .path = path_below(entry->dir, entry->path),
                                         .before = entry->before},
                         file);
    return 0;
}

/* A deletion that a power cut undoes costs nothing, and a temp file is synced at its rename. */
static bool must_be_durable(const struct spool_entry *entry)
{
    return settings()->spool_synced && entry->kind != SPOOL_DELETE && entry->kind != SPOOL_RMDIR &&
           !(entry->kind == SPOOL_SAVE && name_classify(path_base(entry->path)) == NAME_TEMP);
}

/* Of the files of a step folder that are deleted one after the other, only the first is announced.
 * The rest take its log, by which they are given up with it. Returns whether this is such a one. */
static int follows_deletion(struct spool *spool, struct spool_entry *entry, struct arena *arena)
{
    if (entry->kind != SPOOL_DELETE || !strchr(path_below(entry->dir, entry->path), '/'))
        return false;
    SPOOL_LOCKED(spool, false);
    const struct spool_entry *last =
        spool->queue->entries.count ? VEC_LAST(&spool->queue->entries) : NULL;
    if (!last || last->kind != SPOOL_DELETE || !last->log ||
        !str_equal(last->owner, entry->owner) || !path_same_folder(last->path, entry->path) ||
        !(entry->log = arena_text(arena, last->log)))
        return false;
    entry->began = entry->ended = last->ended + MAX(time_span(last->time, entry->time), 1);
    return true;
}

static int queue_entry(struct spool *spool, struct spool_entry *given, int fd, const char *target,
                       bool announced)
{
    AUTO_ARENA struct arena arena = {0};
    struct spool_entry entry = *given, outdated = {0};
    bool durable = must_be_durable(&entry);
    TRY(owner_introduce(spool));
    if (durable && fd >= 0) /* first, or the wait would pass for a pause between two files */
        TRY(file_sync(fd));
    entry.ended = entry.time = clock_wall();
    entry.began = entry.began ? entry.began : entry.ended;
    bool covered = announced && follows_deletion(spool, &entry, &arena) > 0;
    int result = announced && !covered ? announce(spool, &entry, &arena) : 0;
    entry.log = announced ? entry.log : NULL;
    if (result < 0 || (result = take_turn(spool, &entry, target, &outdated, &arena)) < 0) {
        end_announcement(&entry);
        return result;
    }
    given->flags = entry.flags;
    if (!announced && entry.to && S_ISDIR(entry.after.mode)) /* the drain may give it a store */
        run_trail_note_save(entry.to);
    /* It has its turn, and cannot be taken back. */
    if (durable && (result = queue_sync(spool->root)) < 0)
        notice(NOTICE_WARNING,
               "'%s' is saved, but a power cut may undo that: cannot sync the spool: %s",
               spool_entry_target(&entry), strerror(-result));
    if (outdated.file) {
        end_announcement(&outdated);
        spool_drop(spool, &outdated);
    }
    return 0;
}

int queuing_file(struct spool *spool, struct spool_entry *entry, int fd, bool announced)
{
    struct stat status;
    uint64_t size;
    TRY(sys_result(fstat(fd, &status)));
    entry->after = stamp_of(&status);
    if (must_be_durable(entry)) /* the disk works while we hash */
        sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    if (!(entry->flags & (SPOOLED_HASHED | SPOOLED_GROWING))) {
        TRY(hash_file(fd, &entry->hash, &size));
        entry->flags |= size == entry->after.size ? SPOOLED_HASHED : SPOOLED_GROWING;
    }
    return queue_entry(spool, entry, fd, NULL, announced);
}

int queuing_change(struct spool *spool, struct spool_entry *entry, const char *target,
                   bool announced)
{
    struct spool_entry own = *entry;
    AUTO_FREE char *file = target ? spool_file_name(entry) : NULL;
    own.file = file;
    return target && !file ? -ENOMEM : queue_entry(spool, &own, -1, target, announced);
}

const char *queuing_objection(struct spool *spool, int fd, const char *path)
{
    AUTO_SIGHT struct sight sight = {0};
    bool found = spool_lock(spool, false) == 0 && view_locate_queued(spool, path, &sight) == 0;
    spool_keep_only_lock(spool);
    const char *objection = completeness_objection(fd, found ? sight.real : path);
    spool_unlock(spool);
    return objection;
}

bool queuing_is_behind(struct spool *spool, const char *dir, bool major)
{
    const char *owner = owner_is_named() ? owner_self() : NULL;
    bool behind = false;
    if (spool_lock(spool, false) < 0)
        return true;
    VEC_EACH (entry, &spool->queue->entries)
        behind |= entry->turn && spool_entry_concerns(entry, dir, owner) &&
                  (!major || spool_entry_is_major(entry) || S_ISDIR(entry->after.mode));
    spool_unlock(spool);
    return behind;
}
