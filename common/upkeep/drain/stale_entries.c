#include "upkeep/drain/stale_entries.h"

#include "spool/announcements.h"
#include "spool/losses.h"
#include "spool/owners.h"
#include "spool/unseen_renames.h"
#include "store/names.h"
#include "sys/clock.h"
#include "sys/nfs.h"
#include "sys/path.h"

#include <limits.h>

#define KEPT_FOR (7 * 24 * 3600 * SECOND)

typedef VEC(struct spool_entry) entries;

static int check_fence(const struct drain_turn *turn)
{
    const struct spool_entry *entry = &turn->entry;
    struct stamp stamp;
    if (!entry->log)
        return 0;
    if (turn->store.root < 0)
        return STALE_RUN;
    AUTO_FREE char *log = str_format("%s/" FOLDER_LOGS "/%s", turn->store.path, entry->log);
    int lost = log ? loss_includes(&turn->store, entry->log) : -ENOMEM;
    TRY(lost);
    if (turn->store.disk.nfs)
        nfs_refresh_name(AT_FDCWD, log);
    TRY(stamp_at(AT_FDCWD, log, &stamp));
    return lost || !stamp.mode ? STALE_RUN : 0;
}

/* Had one of them resumed, it would have given this spool up. So they are its peers. */
static bool has_other_hosts(const struct drain_turn *turn)
{
    AUTO_STRINGS strings names = {0};
    struct process writer;
    if (turn->store.root >= 0)
        store_list(&turn->store, FOLDER_LOGS, &names);
    VEC_EACH (name, &names)
        if (writer_id_parse(*name, &writer) && !host_equal(writer.host, turn->proxy.process.host))
            return true;
    return false;
}

/* Another host's placeholder is gone in a moment, or once that host is given up. */
static int look_at_target(struct spool *spool, const char *target, struct stamp *now)
{
    SPOOL_LOCKED(spool, false);
    TRY(unseen_renames_await(spool, false, target));
    TRY(stamp_at(AT_FDCWD, target, now));
    return placeholder_is_at(AT_FDCWD, target, now) ? -EBUSY : 0;
}

/* A power cut changes a file that was never synced, but makes no newer one. Only this host's own
 * clock can show that. */
static bool is_older_than(const struct spool_entry *entry, const char *target)
{
    struct stat status;
    return owner_is_of_earlier_boot(entry) && disk_at(entry->dir).local &&
           lstat(target, &status) == 0 && nanoseconds(status.st_ctim) <= entry->time;
}

static int check_target(const struct drain_turn *turn, const struct spool_entry *entry)
{
    const char *target = spool_entry_target(entry);
    struct stamp now;
    if (str_equal(entry->disk, "NFS"))
        nfs_refresh_name(AT_FDCWD, target);
    TRY(look_at_target(turn->spool, target, &now));
    /* A rename that a file server has reported as failed may have been made. */
    if (!now.mode || spool_stamps_agree(&now, &entry->before) ||
        ((entry->flags & SPOOLED_STARTED) && spool_stamps_agree(&now, &entry->after)) ||
        is_older_than(entry, target))
        return 0;
    /* A log may go on being written after its deletion, which says nothing of the checkpoints. */
    if (entry->kind == SPOOL_DELETE && name_classify(path_base(target)) < NAME_COMPANION)
        return STALE_ENTRY;
    if (!owner_is_alive(turn->spool, entry->owner) && !has_other_hosts(turn))
        return STALE_RUN;
    return now.mtime > entry->time ? STALE_ENTRY : 0;
}

int stale_entry_check(const struct drain_turn *turn)
{
    TRY(drain_turn_check_filesystem(turn));
    TRY(check_fence(turn));
    if (turn->entry.flags & SPOOLED_AFTER_GAP)
        return -EBADMSG;
    return check_target(turn, &turn->entry);
}

int stale_entry_is_moved_later(const struct drain_turn *turn)
{
    SPOOL_LOCKED(turn->spool, false);
    VEC_EACH (entry, &turn->spool->queue->entries)
        if (entry->turn > turn->entry.turn && entry->to &&
            path_within(entry->path, spool_entry_target(&turn->entry)))
            return true;
    return false;
}

/* The turn's entry, and those of its owner that follow it there. */
static int gather_rest(const struct drain_turn *turn, entries *rest, struct arena *texts)
{
    SPOOL_LOCKED(turn->spool, false);
    VEC_EACH (entry, &turn->spool->queue->entries)
        if (entry->turn >= turn->entry.turn && str_equal(entry->owner, turn->entry.owner) &&
            paths_overlap(entry->dir, turn->entry.dir)) {
            TRY(VEC_PUSH(rest, *entry));
            TRY(spool_entry_keep(VEC_LAST(rest), texts));
        }
    return 0;
}

/* Only then is its `before` a real file, and no other entry's. */
static bool is_first_at_target(const struct drain_turn *turn, const struct spool_entry *entry)
{
    const char *target = spool_entry_target(entry);
    bool first = spool_lock(turn->spool, false) == 0;
    for (size_t i = 0; first && i < turn->spool->queue->entries.count; i++) {
        const struct spool_entry *other = &turn->spool->queue->entries.items[i];
        first = other->turn >= entry->turn || !(paths_overlap(other->path, target) ||
                                                paths_overlap(spool_entry_target(other), target));
    }
    spool_unlock(turn->spool);
    return first;
}

int stale_entries_check_all(const struct drain_turn *turn)
{
    AUTO_VEC entries rest = {0};
    AUTO_ARENA struct arena texts = {0};
    TRY(gather_rest(turn, &rest, &texts));
    VEC_EACH (entry, &rest) {
        int result = is_first_at_target(turn, entry) ? check_target(turn, entry) : 0;
        TRY(result == STALE_ENTRY ? 0 : result);
    }
    return 0;
}

/* Its file is named so that a person can tell what it was. */
static int set_aside(const struct drain_turn *turn, const struct spool_entry *entry)
{
    AUTO_STORE struct store store = STORE_CLOSED;
    AUTO_FREE char *file = entry->kind == SPOOL_SAVE ? spool_file_path(turn->spool, entry) : NULL;
    AUTO_FREE char *staged = file ? spool_entry_staged(entry) : NULL;
    AUTO_FREE char *name = file ? str_format("%06llu-%s", (unsigned long long)entry->turn,
                                             path_below(entry->dir, entry->path))
                                : NULL;
    if (entry->kind == SPOOL_SAVE && !(staged && name))
        return -ENOMEM;
    AUTO_CLOSE int folder = file ? spool_folder(turn->spool, SPOOL_STALE) : -1;
    for (char *slash = name; slash && (slash = strchr(slash, '/'));)
        *slash = '+';
    if (file) {
        TRY(folder);
        name[MIN(strlen(name), NAME_MAX)] = '\0';
        int result = sys_result(linkat(AT_FDCWD, file, folder, name, 0));
        TRY(result == -ENOENT || result == -EEXIST ? 0 : result);
        TRY(file_sync(folder));
        unlink(staged);
    }
    if (entry->log && store_open(entry->dir, false, &store) == 0 &&
        loss_includes(&store, entry->log) == 0 &&
        announcement_end(&store, entry, EVENT_FAILED) == 0)
        announcement_sync(&store, entry);
    return spool_drop(turn->spool, entry);
}

int stale_entry_set_aside(struct drain_turn *turn, const char *why)
{
    if (turn->entry.kind == SPOOL_SAVE)
        drain_turn_tell(turn, "the save of '%s' is not drained: %s. It is in '%s/" SPOOL_STALE "'",
                        turn->entry.path, why, turn->spool->path);
    else
        drain_turn_tell(turn, "a change to '%s' is not drained: %s",
                        spool_entry_target(&turn->entry), why);
    TRY(set_aside(turn, &turn->entry));
    return queue_sync(turn->spool->root);
}

/* The last goes first: after a kill, no deletion is left to land without the save before it. */
int stale_entries_set_aside(struct drain_turn *turn, const char *why)
{
    AUTO_VEC entries rest = {0};
    AUTO_ARENA struct arena texts = {0};
    size_t files = 0;
    TRY(gather_rest(turn, &rest, &texts));
    VEC_EACH (entry, &rest)
        files += entry->kind == SPOOL_SAVE;
    drain_turn_tell(turn,
                    "'%s': the stale spool is not drained: %s. Its %zu file%s in '%s/" SPOOL_STALE
                    "' for a week",
                    turn->entry.dir, why, files, files == 1 ? " is" : "s are", turn->spool->path);
    for (size_t i = rest.count; i-- > 0;)
        TRY(set_aside(turn, &rest.items[i]));
    return queue_sync(turn->spool->root);
}

void stale_files_expire(const struct spool *spool)
{
    AUTO_STRINGS strings names = {0};
    AUTO_CLOSE int folder = dir_open_at(spool->root, SPOOL_STALE);
    struct stat status;
    if (folder >= 0)
        dir_list_at(folder, ".", &names);
    VEC_EACH (name, &names)
        if (fstatat(folder, *name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            clock_age(nanoseconds(status.st_ctim)) > KEPT_FOR)
            unlinkat(folder, *name, 0);
}
