#include "preload/spool/lost_changes.h"

#include "preload/guard.h"
#include "preload/spool/lost_spool.h"
#include "preload/spool/spool_waits.h"
#include "save/commit.h"
#include "save/event_batch.h"
#include "spool/owners.h"
#include "spool/spool_room.h"
#include "sys/locked.h"
#include "sys/path.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

struct change {
    char *path;
    struct stamp removed; /* zeros for a file that is made */
    unsigned losses;      /* that there had been before it */
};
/* The latest, at least as many as a spool holds. One that is forgotten has an empty path. */
static VEC(struct change) changes;

static void forget(struct change *change)
{
    *change->path = '\0';
}

static void drop_older_half(void)
{
    for (size_t i = 0; i < SPOOL_ENTRIES_MAX; i++)
        free(changes.items[i].path);
    changes.count -= SPOOL_ENTRIES_MAX;
    memmove(changes.items, changes.items + SPOOL_ENTRIES_MAX,
            changes.count * sizeof *changes.items);
}

void lost_changes_note(const struct spool_entry *entry, const struct stamp *removed)
{
    unsigned losses = lost_spool_count();
    LOCKED(&lock);
    VEC_EACH (earlier, &changes)
        if (!earlier->removed.mode && path_within(entry->path, earlier->path))
            forget(earlier);
    if (!removed && !(entry->flags & SPOOLED_TEMP))
        return;
    if (changes.count == 2 * SPOOL_ENTRIES_MAX)
        drop_older_half();
    struct change change = {strdup(spool_entry_target(entry)),
                            removed ? *removed : (struct stamp){0}, losses};
    if (change.path && VEC_PUSH(&changes, change) < 0)
        free(change.path);
}

void lost_changes_after_fork(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    memset(&changes, 0, sizeof changes);
}

static bool has_changes(void)
{
    LOCKED(&lock);
    return changes.count;
}

static char *resolve(struct at name)
{
    AUTO_FREE char *trimmed = path_trimmed(name.path);
    char *path = NULL;
    return trimmed && path_resolve(name.dir, trimmed, false, &path) == 0 ? path : NULL;
}

/* 0 if no change of this process can have been lost. */
static unsigned count_losses(void)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    if (!owner_is_named())
        return 0;
    spool_waits_open(&spool); /* which finds that out */
    return lost_spool_count();
}

static bool is_back(const struct change *change)
{
    struct stamp now;
    return change->removed.mode && stamp_at(AT_FDCWD, change->path, &now) == 0 && now.mode &&
           (S_ISDIR(now.mode) ? now.inode == change->removed.inode
                              : spool_stamps_agree(&now, &change->removed));
}

bool lost_changes_in_the_way(struct at name, int error, strings *paths)
{
    GUARD(guard);
    unsigned losses = guard.entered && has_changes() ? count_losses() : 0;
    AUTO_FREE char *path = losses ? resolve(name) : NULL;
    bool in_the_way = error == -ENOTEMPTY;
    if (!path)
        return false;
    LOCKED(&lock);
    VEC_EACH (change, &changes)
        in_the_way |= change->losses < losses && str_equal(path, change->path) && is_back(change);
    VEC_EACH (change, &changes)
        if (in_the_way && change->losses < losses && path_within(path, change->path) &&
            is_back(change) && strings_add(paths, change->path) == 0)
            forget(change);
    return paths->count;
}

/* The rename of a step folder that holds no checkpoint has not been logged. */
static void log_step_folder(const char *path)
{
    AUTO_PLACE struct place place = {0};
    if (place_find(AT_FDCWD, path, PLACE_FOLDER, &place) < 0 || !place.allowed ||
        !place.has_store || place.folder < FOLDER_NUMBER)
        return;
    AUTO_EVENT_BATCH struct event_batch batch = event_batch_open(place.dir);
    event_batch_folder(&batch, place.relative);
    event_batch_end(&batch, 0);
}

static void log_as_failed(const char *path)
{
    AUTO_PLACE struct place place = {0};
    if (place_find(AT_FDCWD, path, 0, &place) < 0 || !place.allowed ||
        place.protection != PROTECTED)
        return;
    AUTO_WRITER_LOG struct writer_log log = writer_log_open(place.dir);
    struct event event = commit_event(&place, EVENT_LOST);
    writer_log_add(&log, &event, EVENT_FAILED);
}

static void take_missing(const char *folder, unsigned losses, const char *now, strings *paths)
{
    LOCKED(&lock);
    VEC_EACH (change, &changes) {
        const char *below = path_below(folder, change->path);
        if (!below || change->removed.mode || change->losses == losses)
            continue;
        AUTO_FREE char *moved = path_join(now, below);
        if (moved && !file_exists_at(AT_FDCWD, moved))
            strings_add(paths, moved);
        forget(change);
    }
}

void lost_changes_follow_rename(struct at from, struct at to, bool worked)
{
    GUARD(guard);
    AUTO_STRINGS strings paths = {0};
    unsigned losses = guard.entered && (!worked || has_changes()) ? count_losses() : 0;
    AUTO_FREE char *folder = losses && worked ? resolve(from) : NULL,
                   *now = folder ? resolve(to) : NULL;
    if (now)
        take_missing(folder, losses, now, &paths);
    if (paths.count)
        log_step_folder(now);
    VEC_EACH (path, &paths)
        log_as_failed(*path);
}
