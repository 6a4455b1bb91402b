#include "preload/lock_handler.h"

#include "preload/guard.h"
#include "preload/libc/wrapper.h"
#include "preload/spool/going_direct.h"
#include "save/in_place.h"
#include "store/store.h"
#include "sys/path.h"

#include <sys/file.h>

struct lock {
    struct flock range; /* its type counts for flock() too */
    bool by_flock, waits;
    bool of_process; /* any close of the file by this process ends it */
};

static int lock_descriptor(int fd, const struct lock *lock)
{
    int kind = lock->range.l_type == F_WRLCK ? LOCK_EX : LOCK_SH;
    struct flock range = lock->range;
    range.l_pid = 0;
    return sys_result(lock->by_flock ? flock(fd, kind | (lock->waits ? 0 : LOCK_NB))
                                     : fcntl(fd, lock->waits ? F_OFD_SETLKW : F_OFD_SETLK, &range));
}

/* Where no file has the name yet, one byte of the store's format file stands for it. */
static int lock_name(const char *dir, const char *path, const struct lock *lock)
{
    AUTO_FREE char *store = store_path_for(dir);
    AUTO_FREE char *format = store ? path_join(store, FILE_FORMAT) : NULL;
    AUTO_CLOSE int fd = format ? file_open_at(AT_FDCWD, format, O_RDWR | O_NOFOLLOW, 0) : -ENOMEM;
    const char *name = path_below(dir, path);
    TRY(fd);
    off_t byte = (off_t)(hash64(name, strlen(name)) >> 2);
    TRY(lock_descriptor(
        fd, &(struct lock){{lock->range.l_type, SEEK_SET, byte, 1, 0}, .waits = lock->waits}));
    return TAKE(fd, -1);
}

/* Returns a descriptor that holds the lock. The name may change hands while we wait for it. */
static int lock_what_has_the_name(const char *dir, const char *path, const struct lock *lock)
{
    int access = !lock->by_flock && lock->range.l_type == F_WRLCK ? O_RDWR : O_RDONLY;
    for (int tries = 3;; tries--) {
        AUTO_CLOSE int fd = file_open_at(AT_FDCWD, path, access | O_NOFOLLOW | O_NONBLOCK, 0);
        bool absent = fd == -ENOENT;
        if (absent)
            fd = lock_name(dir, path, lock);
        TRY(fd);
        if (!absent)
            TRY(lock_descriptor(fd, lock));
        if (!tries || (absent ? !file_exists_at(AT_FDCWD, path) : file_is_at(fd, path)))
            return TAKE(fd, -1);
    }
}

void lock_handler_release(struct open_file *file)
{
    if (file->lock_mapping)
        libc.munmap(TAKE(file->lock_mapping, NULL), 1);
}

/* Gives the paths of a staged save that is to be locked. */
static void prepare_for_lock(int fd, const struct lock *lock, char **dir, char **path)
{
    AUTO_OPEN_FILE struct open_file *file = file_table_get_saving(fd);
    if (!file)
        return;
    file->may_continue = false;
    lock_handler_release(file);
    if (lock->range.l_type == F_UNLCK)
        return;
    if (open_file_still_staged(file)) {
        *dir = strdup(file->save.place.dir);
        *path = strdup(file->save.place.path);
    } else if (lock->of_process && lock->range.l_type == F_WRLCK) {
        in_place_will_change(&file->save); /* which opens and closes the file */
    }
}

static void keep_out_of_spool(int fd)
{
    AUTO_OPEN_FILE struct open_file *file = file_table_get(fd);
    if (file)
        file->spooled.may_begin = false;
}

static int before_lock(int fd, const struct lock *lock)
{
    if (file_table_state(fd) == OPEN_SPOOLED)
        going_direct_before_call(fd);
    GUARD(guard);
    if (guard.entered && file_table_state(fd) == OPEN_TEMP)
        keep_out_of_spool(fd);
    AUTO_FREE char *dir = NULL;
    AUTO_FREE char *path = NULL;
    if (guard.entered)
        prepare_for_lock(fd, lock, &dir, &path);
    if (!dir || !path)
        return 0;
    AUTO_CLOSE int holder = lock_what_has_the_name(dir, path, lock);
    bool refused = holder == -EAGAIN || holder == -EINTR;
    AUTO_OPEN_FILE struct open_file *file = file_table_get(fd);
    if (!file)
        return 0;
    file->locked_out = refused;
    if (holder >= 0 && !file->lock_mapping)
        file->lock_mapping = file_hold_by_mapping(holder);
    /* Checking and committing a staged file, as at an fsync, would end such a lock. */
    if (!refused && lock->of_process)
        open_file_give_name(file);
    return refused ? holder : 0;
}

int lock_handler_flock(int fd, int operation)
{
    int kind = operation & ~LOCK_NB;
    short type = kind == LOCK_EX ? F_WRLCK : kind == LOCK_SH ? F_RDLCK : F_UNLCK;
    return before_lock(
        fd, &(struct lock){{.l_type = type}, .by_flock = true, .waits = !(operation & LOCK_NB)});
}

int lock_handler_fcntl(int fd, int command, const struct flock *range)
{
    bool of_process = command == F_SETLK || command == F_SETLKW;
    if (!range || !(of_process || command == F_OFD_SETLK || command == F_OFD_SETLKW))
        return 0;
    return before_lock(
        fd,
        &(struct lock){*range, false, command == F_SETLKW || command == F_OFD_SETLKW, of_process});
}
