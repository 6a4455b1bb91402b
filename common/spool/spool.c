#include "spool/spool.h"

#include "store/names.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/locked.h"
#include "sys/path.h"

#include <stdio.h>
#include <sys/file.h>

#define NAME_KEPT 200
#define GIVE_WAY_STEP (MILLISECOND / 5)
#define GIVE_WAY_MAX (200 * MILLISECOND)

/* Taken after the folder's lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct queue queue;
static bool abandoned;

/* The name keeps the shim out: see place_find(). */
static char *own_path(const char *dir, const char *rest)
{
    return str_format("%s/" STORE_NAME "-spool-%u%s", dir, geteuid(), rest);
}

int spool_open(const char *dir, bool create, struct spool *spool)
{
    struct stat status;
    *spool = (struct spool){strdup(dir), own_path(dir, ""), .root = -1};
    if (!spool->dir || !spool->path)
        return -ENOMEM;
    if (spool_is_abandoned())
        return -EIO;
    AUTO_CLOSE int root = dir_open_at(AT_FDCWD, spool->path);
    if (root == -ENOENT && create) {
        dir_make_all(dir);
        AUTO_CLOSE int above = file_open_at(AT_FDCWD, dir, O_PATH | O_DIRECTORY, 0);
        TRY(above);
        if (!disk_is_local(above))
            return -EREMOTE;
        if (mkdir(spool->path, 0700) < 0 && errno != EEXIST)
            return last_error();
        dir_sync_at(above, ".");
        root = dir_open_at(AT_FDCWD, spool->path);
    }
    if (root < 0)
        return file_exists_at(AT_FDCWD, spool->path) && !error_is_trouble(root) ? -EPERM : root;
    TRY(sys_result(fstat(root, &status)));
    if (status.st_uid != geteuid() || (status.st_mode & 077))
        return -EPERM;
    if (!disk_is_local(root))
        return -EREMOTE;
    spool->root = TAKE(root, -1);
    return 0;
}

void spool_close(struct spool *spool)
{
    spool_unlock(spool);
    cleanup_close(&spool->root);
    cleanup_free(&spool->dir);
    cleanup_free(&spool->path);
    *spool = SPOOL_CLOSED;
}

const char *spool_strerror(int error)
{
    return error == -EPERM     ? "its folder there is not private to this user"
           : error == -EREMOTE ? "it is not on a local disk"
                               : strerror(-error);
}

/* One that has no queue yet shows it only when it is changed. */
int spool_failure(const char *dir)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    int result = spool_open_locked(dir, false, &spool);
    if (result == 0 && !spool.queue->seen.mode)
        result = sys_result(futimens(spool.root, NULL));
    return spool_error_is_failure(result) ? result : 0;
}

void spool_abandon(void)
{
    __atomic_store_n(&abandoned, true, __ATOMIC_RELAXED);
}

bool spool_is_abandoned(void)
{
    return __atomic_load_n(&abandoned, __ATOMIC_RELAXED);
}

/* flock() lets readers that overlap keep a writer out for ever. So a writer that must wait shows
 * that by a lock of another kind, and readers give way to it for a while. */
static int lock_to_write(int root)
{
    if (flock(root, LOCK_EX | LOCK_NB) == 0)
        return 0;
    fcntl(root, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK});
    int result = sys_result(TEMP_FAILURE_RETRY(flock(root, LOCK_EX)));
    fcntl(root, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    return result;
}

static int lock_to_read(int root)
{
    for (int64_t waited = 0; waited < GIVE_WAY_MAX; waited += GIVE_WAY_STEP) {
        struct flock range = {.l_type = F_WRLCK};
        if (fcntl(root, F_OFD_GETLK, &range) < 0 || range.l_type == F_UNLCK)
            break;
        clock_sleep(GIVE_WAY_STEP);
    }
    return sys_result(TEMP_FAILURE_RETRY(flock(root, LOCK_SH)));
}

int spool_lock(struct spool *spool, bool exclusive)
{
    TRY(exclusive ? lock_to_write(spool->root) : lock_to_read(spool->root));
    spool->locked = true;
    pthread_mutex_lock(&lock);
    spool->queue = &queue;
    int result = queue_read(&queue, spool->root);
    if (result < 0)
        spool_unlock(spool);
    return result;
}

int spool_open_locked(const char *dir, bool exclusive, struct spool *spool)
{
    TRY(spool_open(dir, false, spool));
    return spool_lock(spool, exclusive);
}

void spool_keep_only_lock(struct spool *spool)
{
    if (TAKE(spool->queue, NULL))
        pthread_mutex_unlock(&lock);
}

/* A close would not do: a child that was forked meanwhile has the descriptor too. */
void spool_unlock(struct spool *spool)
{
    int saved = errno;
    spool_keep_only_lock(spool);
    if (TAKE(spool->locked, false))
        flock(spool->root, LOCK_UN);
    errno = saved;
}

int spool_put(struct spool *spool, struct spool_entry *entry)
{
    SPOOL_LOCKED(spool, true);
    return queue_put(spool->queue, spool->root, entry);
}

int spool_fetch(struct spool *spool, uint64_t id, struct spool_entry *entry, struct arena *arena)
{
    SPOOL_LOCKED(spool, false);
    const struct spool_entry *found = queue_find(spool->queue, id);
    if (!found)
        return -ENOENT;
    *entry = *found;
    return spool_entry_keep(entry, arena);
}

int spool_drop(struct spool *spool, const struct spool_entry *entry)
{
    AUTO_FREE char *file = entry->file ? path_join(SPOOL_FILES, entry->file) : NULL;
    {
        SPOOL_LOCKED(spool, true);
        TRY(queue_remove(spool->queue, spool->root, entry->id));
    }
    if (file)
        unlinkat(spool->root, file, 0);
    return 0;
}

enum spool_glance spool_glance(const char *dir, const char *path)
{
    struct stamp now;
    if (spool_is_abandoned())
        return SPOOL_EMPTY;
    AUTO_FREE char *file = own_path(dir, "/" FILE_QUEUE);
    int result = file ? stamp_at(AT_FDCWD, file, &now) : -ENOMEM;
    if (result < 0 || !now.mode)
        return error_is_trouble(result) ? SPOOL_MAY_NAME : SPOOL_EMPTY;
    LOCKED(&lock);
    if (!stamp_unchanged(&now, &queue.seen)) {
        AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
        if ((result = spool_open(dir, false, &spool)) < 0 ||
            (result = queue_read(&queue, spool.root)) < 0)
            return error_is_trouble(result) ? SPOOL_MAY_NAME : SPOOL_EMPTY;
    }
    return !queue.entries.count           ? SPOOL_EMPTY
           : queue_may_name(&queue, path) ? SPOOL_MAY_NAME
                                          : SPOOL_BUSY;
}

int spool_folder(const struct spool *spool, const char *name)
{
    int folder = dir_open_at(spool->root, name);
    if (folder != -ENOENT)
        return folder;
    if (mkdirat(spool->root, name, 0700) < 0 && errno != EEXIST)
        return last_error();
    TRY(file_sync(spool->root));
    return dir_open_at(spool->root, name);
}

char *spool_file_path(const struct spool *spool, const struct spool_entry *entry)
{
    return str_format("%s/" SPOOL_FILES "/%s", spool->path, entry->file);
}

char *spool_file_name(const struct spool_entry *entry)
{
    const char *name = path_base(entry->path);
    return str_format("%015llx.%s", (unsigned long long)entry->id,
                      name + strlen(name) - MIN(strlen(name), NAME_KEPT));
}

void spool_after_fork(void)
{
    /* Another thread may have been changing it, so it is dropped, not freed. */
    if (pthread_mutex_trylock(&lock) != 0)
        queue = (struct queue){0};
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
