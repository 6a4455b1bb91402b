#include "store/carried_history.h"

#include "store/names.h"
#include "sys/file.h"
#include "sys/hash/hash.h"
#include "sys/locked.h"
#include "sys/path.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool any;
static struct {
    char *source, *target;
    bool synced;
} move;
static VEC(uint64_t) copies; /* hashes of paths */

void carried_note_move(const char *source, const char *target)
{
    LOCKED(&lock);
    free(TAKE(move.source, strdup(source)));
    free(TAKE(move.target, strdup(target)));
    move.synced = false;
    __atomic_store_n(&any, true, __ATOMIC_RELAXED);
}

void carried_note_copy(const char *target)
{
    LOCKED(&lock);
    VEC_PUSH(&copies, hash64(target, strlen(target)));
    __atomic_store_n(&any, true, __ATOMIC_RELAXED);
}

bool carried_any(void)
{
    return __atomic_load_n(&any, __ATOMIC_RELAXED);
}

/* The same place below `to` as `path` has below `from`, or NULL. */
static char *counterpart(const char *path, const char *from, const char *to)
{
    if (!from || !to)
        return NULL;
    const char *below = path_below(from, path);
    return below ? path_join(to, below) : str_equal(from, path) ? strdup(to) : NULL;
}

static bool is_copy(const char *folder, size_t length)
{
    uint64_t key = hash64(folder, length);
    for (size_t i = copies.count; i-- > 0;) /* tools go depth first */
        if (copies.items[i] == key)
            return true;
    return false;
}

/* A program may go on after a move, and what it saves then is no part of that. */
bool carried_includes(const char *path, const char *dir)
{
    LOCKED(&lock);
    for (size_t end = strlen(dir), length = strlen(path); copies.count && end <= length; end++)
        if ((path[end] == '/' || !path[end]) && is_copy(path, end))
            return true;
    AUTO_FREE char *original = counterpart(path, move.target, move.source);
    return original && file_exists_at(AT_FDCWD, original) && !file_exists_at(AT_FDCWD, path);
}

bool carried_must_move(const char *folder, const char *name)
{
    LOCKED(&lock);
    AUTO_FREE char *there = counterpart(folder, move.source, move.target);
    AUTO_FREE char *copy = there ? path_join(there, name) : NULL;
    return copy && !file_exists_at(AT_FDCWD, copy);
}

static bool has_arrived(const char *folder, const char *name)
{
    AUTO_FREE char *own = path_join(folder, name);
    AUTO_FREE char *copy = own ? counterpart(own, move.source, move.target) : NULL;
    return copy && (!file_exists_at(AT_FDCWD, own) || file_exists_at(AT_FDCWD, copy));
}

bool carried_has_moved(const char *path)
{
    LOCKED(&lock);
    AUTO_FREE char *copy = counterpart(path, move.source, move.target);
    AUTO_FREE char *folder = strdup(path);
    if (!copy || !folder || !file_exists_at(AT_FDCWD, copy))
        return false;
    for (; strlen(folder) >= strlen(move.source); *strrchr(folder, '/') = '\0')
        if (!has_arrived(folder, STORE_NAME) || !has_arrived(folder, REMOVED_NAME))
            return false;
    AUTO_CLOSE int target = move.synced ? -1 : dir_open_at(AT_FDCWD, move.target);
    move.synced = move.synced || (target >= 0 && syncfs(target) == 0);
    return move.synced;
}

void carried_after_fork(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
