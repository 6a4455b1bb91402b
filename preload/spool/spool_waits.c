#include "preload/spool/spool_waits.h"

#include "preload/spool/lost_spool.h"
#include "spool/drainer.h"
#include "spool/losses.h"
#include "spool/other_spools.h"
#include "spool/owners.h"
#include "spool/queuing.h"
#include "spool/spool_notices.h"
#include "spool/view.h"
#include "sys/clock.h"
#include "sys/nfs.h"
#include "sys/path.h"
#include "sys/text.h"

/* A drainer that has just been started may not have its lock yet. It stays for longer than this. */
#define START_EVERY (1 * SECOND)

static bool found_no_drainer; /* at the start of this process, for the entries that were there */

bool spool_waits_open(struct spool *spool)
{
    int result = spool_open(settings()->spool, true, spool);
    if (spool_error_is_failure(result < 0 ? result : drainer_ask_to_give_way(spool)) &&
        lost_spool_has_failed()) {
        spool_close(spool);
        return false;
    }
    if (result < 0)
        notice_once("", "saves go direct, as '%s' cannot be a spool: %s", settings()->spool,
                    spool_strerror(result));
    else
        lost_spool_check_for_deletion(spool);
    return result == 0;
}

/* A spool that has failed holds nothing to wait for. */
static int unless_failed(int result)
{
    return result < 0 && lost_spool_has_failed() ? 0 : result;
}

void spool_waits_wake_drainer(const struct spool *spool)
{
    static int64_t started_at;
    int64_t last = __atomic_load_n(&started_at, __ATOMIC_RELAXED);
    if (settings()->no_keeper || (last && clock_steady() - last < START_EVERY) ||
        drainer_is_running(spool))
        return;
    __atomic_store_n(&started_at, clock_steady(), __ATOMIC_RELAXED);
    int result = drainer_start(spool);
    if (result < 0)
        notice_once("",
                    "saves stay in the spool until `ckptsafe drain` runs: cannot start the "
                    "drainer: %s",
                    strerror(-result));
}

static int await(struct spool *spool, struct drain_goal goal)
{
    struct backlog left = {0};
    int result = unless_failed(drainer_await(spool, goal, &left));
    spool_notices_pass_on(spool);
    if (result < 0)
        notice(NOTICE_LOSS, "the spool in '%s' does not drain: %s%s%s", spool->dir,
               left.failed_path, *left.failed_path ? ": " : "", strerror(-result));
    return result;
}

/* The last entry that is in the way. One that has led elsewhere, as a symlink does, may be any. */
static int find_goal(struct spool *spool, int dir, const char *path, bool follow, char **within,
                     uint64_t *turn)
{
    AUTO_SIGHT struct sight sight = {0};
    const struct spool_entry *last = NULL;
    SPOOL_LOCKED(spool, false);
    int result = view_find(spool, dir, path, follow, &sight);
    *turn = result == -ELOOP ? spool->queue->last_turn : 0;
    if (result < 0)
        return error_is_trouble(result) ? result : 0;
    VEC_EACH (entry, &spool->queue->entries)
        if (entry->turn && (paths_overlap(entry->path, sight.path) ||
                            paths_overlap(spool_entry_target(entry), sight.path)))
            last = entry;
    *turn = last ? last->turn : sight.diverted && !sight.touched ? spool->queue->last_turn : 0;
    return last && !(*within = strdup(last->dir)) ? -ENOMEM : 0;
}

int spool_waits_for_path(int dir, const char *path, bool follow)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    AUTO_FREE char *within = NULL;
    uint64_t turn = 0;
    if (!path || spool_glance(settings()->spool, path) == SPOOL_EMPTY)
        return 0;
    int result = spool_open(settings()->spool, false, &spool);
    if (result < 0 || (result = find_goal(&spool, dir, path, follow, &within, &turn)) < 0)
        return unless_failed(result);
    return turn ? await(&spool, (struct drain_goal){within, .turn = turn}) : 0;
}

int spool_waits_for_directory(const char *dir)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    if (!spool_is_set() || spool_glance(settings()->spool, "") == SPOOL_EMPTY)
        return 0;
    int result = spool_open(settings()->spool, false, &spool);
    if (result < 0)
        return unless_failed(result);
    return await(&spool, (struct drain_goal){dir, .owner = owner_is_named() ? owner_self() : NULL});
}

/* The drainer judges that, but may not have come to it yet. */
static bool may_be_stale(const struct store *store, const struct spool_entry *entry, bool first)
{
    struct stamp now;
    AUTO_FREE char *log = first && entry->log ? path_join(FOLDER_LOGS, entry->log) : NULL;
    if (log && (store->root < 0 || !file_exists_at(store->root, log) ||
                loss_includes(store, entry->log) != 0))
        return true;
    return stamp_at(AT_FDCWD, spool_entry_target(entry), &now) < 0 ||
           (S_ISREG(now.mode) && !spool_stamps_agree(&now, &entry->before) &&
            now.mtime > entry->time);
}

/* What a process has left by a clean exit is whole, so it needs no wait unless it may be stale. */
static bool has_entries_of_the_dead(struct spool *spool, const char *dir)
{
    static uint64_t sound; /* the directory and the owner that were last found not to be */
    AUTO_STORE struct store store = STORE_CLOSED;
    bool draining = drainer_is_running(spool), dead = false, checked = false;
    const char *owner = "";
    uint64_t key = 0;
    SPOOL_LOCKED(spool, false);
    VEC_EACH (entry, &spool->queue->entries) {
        bool first = !str_equal(entry->owner, owner);
        if (!spool_entry_concerns(entry, dir, NULL))
            continue;
        if (first) {
            dead = !owner_is_alive(spool, owner = entry->owner);
            key = dead ? hash64(owner, strlen(owner)) ^ hash64(dir, strlen(dir)) : key;
            checked = key == __atomic_load_n(&sound, __ATOMIC_RELAXED);
        }
        if (!dead)
            continue;
        if (!draining || !(entry->flags & SPOOLED_EXITED))
            return true;
        if (!checked && first) {
            store_close(&store);
            store_open(entry->dir, false, &store);
        }
        if (!checked && may_be_stale(&store, entry, first))
            return true;
    }
    __atomic_store_n(&sound, key, __ATOMIC_RELAXED);
    return false;
}

void spool_waits_for_the_dead(const char *dir)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    if (spool_open(settings()->spool, false, &spool) < 0)
        return;
    if (has_entries_of_the_dead(&spool, dir))
        await(&spool, (struct drain_goal){.dir = dir});
    else
        spool_notices_pass_on(&spool);
}

static int path_of_folder(int dir, const char *path, char **folder)
{
    AUTO_CLOSE int fd = file_open_at(dir, path, O_PATH | O_DIRECTORY, 0);
    return fd < 0 ? fd : path_of_fd(fd, folder);
}

static int has_announced_in(struct spool *spool, const char *dir)
{
    SPOOL_LOCKED(spool, false);
    VEC_EACH (entry, &spool->queue->entries)
        if (entry->log && str_equal(entry->dir, dir))
            return true;
    return false;
}

void spool_waits_for_storeless(int dir, const char *path)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    AUTO_FREE char *folder = NULL;
    if (found_no_drainer && spool_glance(settings()->spool, "") != SPOOL_EMPTY &&
        path_of_folder(dir, path, &folder) == 0 &&
        spool_open(settings()->spool, false, &spool) == 0 && has_announced_in(&spool, folder) > 0)
        await(&spool, (struct drain_goal){.dir = folder});
}

bool spool_waits_for_other_hosts(const struct place *place, bool inside)
{
    AUTO_STORE struct store store = STORE_CLOSED;
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    struct spooled_elsewhere which = {place->relative, .inside = inside};
    if (!spool_is_set() || !place->allowed || !place->has_store ||
        store_open_to_list(place->dir, &store) < 0 || !other_spools_count(&store, which))
        return false;
    /* Theirs may be waiting for ours. */
    if (spool_open(settings()->spool, false, &spool) == 0)
        drainer_start(&spool);
    if (other_spools_await(&store, which) < 0)
        notice_once(place->path,
                    "'%s' may be out of date here: a change to it is in another host's spool, "
                    "which does not drain",
                    place->path);
    return true;
}

void spool_waits_to_list(int dir, const char *path)
{
    AUTO_PLACE struct place place = {0};
    AUTO_FREE char *folder = NULL;
    if (spool_is_set() && path_of_folder(dir, path, &folder) == 0 &&
        place_find(AT_FDCWD, folder, PLACE_FOLDER, &place) == 0 &&
        spool_waits_for_other_hosts(&place, true))
        nfs_drop_listing(dir, path);
}

bool spool_waits_is_behind(struct spool *spool, const struct place *place, bool major)
{
    AUTO_STORE struct store store = STORE_CLOSED;
    return queuing_is_behind(spool, place->dir, major) ||
           (place->has_store && store_open_to_list(place->dir, &store) == 0 &&
            other_spools_count(&store, (struct spooled_elsewhere){0}));
}

void spool_waits_at_start(void)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    if (spool_glance(settings()->spool, "") != SPOOL_EMPTY &&
        spool_open(settings()->spool, false, &spool) == 0 &&
        (found_no_drainer = !drainer_is_running(&spool)))
        spool_waits_wake_drainer(&spool);
}

/* Returns the bytes of this process that are still there. */
static int64_t note_exit(struct spool *spool, bool clean)
{
    int64_t bytes = 0;
    SPOOL_LOCKED(spool, true);
    for (size_t i = 0; i < spool->queue->entries.count; i++) {
        struct spool_entry entry = spool->queue->entries.items[i];
        if (!entry.turn || !str_equal(entry.owner, owner_self()))
            continue;
        bytes += (int64_t)spool_entry_bytes(&entry);
        entry.flags |= SPOOLED_EXITED;
        if (clean)
            TRY(queue_put(spool->queue, spool->root, &entry));
    }
    return bytes;
}

/* A scheduler, or the end of a container, takes the drainer with the job. */
static bool drainer_may_end_with_us(void)
{
    return getpid() == 1 || getenv("SLURM_JOB_ID") || getenv("PBS_JOBID") || getenv("LSB_JOBID") ||
           getenv("KUBERNETES_SERVICE_HOST");
}

void spool_waits_at_exit(int status)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    if (!owner_is_named() || spool_open(settings()->spool, false, &spool) < 0)
        return;
    spool_notices_pass_on(&spool);
    int64_t bytes = note_exit(&spool, status == 0);
    if (bytes > 0 && !getenv(REPORT_VARIABLE))
        notice(drainer_may_end_with_us() ? NOTICE_WARNING : NOTICE_DEBUG,
               "%s has yet to drain from the spool in '%s': end the job with `ckptsafe drain`",
               text_size(bytes).text, spool.dir);
}
