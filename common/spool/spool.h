/* A user's spool on this host: a private folder on a local disk, in which saves and the changes of
 * names that follow them wait until the drainer (upkeep/drain/) has made them real. docs/spool.md
 * says what users see, and docs/store-format.md what the folder holds.
 *
 *   S1  An entry is whole, with its file, before the program's call returns; and durable, with
 *       CKPTSAFE_SYNC=close. One that a power cut has damaged never takes effect, nor what follows.
 *   S2  Entries that concern one another take effect in their turn, each by the save protocol. So
 *       the real files go through the states that they would have without a spool, only later.
 *   S3  An entry leaves the spool only once its effect is durable.
 *   S4  While it waits, it is announced in its store, where other hosts learn of it.
 *   S5  An entry that another host has given up, or whose target has changed, never takes effect.
 *
 * The drainer changes a real name only under the exclusive lock. Threads may each have a spool
 * open, and share what the process has read of the queue. */
#pragma once

#include "spool/queue.h"
#include "sys/disk.h"

#define SPOOL_FILES "files"
#define SPOOL_OWNERS "owners"
#define SPOOL_COPIES "copies"
#define SPOOL_STALE "stale"

struct spool {
    char *dir;  /* as the user has named it */
    char *path; /* of the user's own folder in that */
    int root;
    bool locked;
    struct queue *queue; /* NULL unless it is locked */
};

#define SPOOL_CLOSED ((struct spool){.root = -1})

/* -ENOENT if there is none and `create` is false; -EPERM if another user could get at it; -EREMOTE
 * if it is on no local filesystem. */
int spool_open(const char *dir, bool create, struct spool *spool);
void spool_close(struct spool *spool);
#define AUTO_SPOOL CLEANUP(spool_close)
/* strerror(), with those meanings. */
const char *spool_strerror(int error);

/* Whether it is the error of a disk that can no longer be read, or no longer be written. */
static inline bool spool_error_is_failure(int error)
{
    return error == -EIO || error == -EROFS || error == -EUCLEAN || error == -ENXIO;
}

/* Tries the spool in `dir` afresh, and returns such an error or 0. It takes the lock. */
int spool_failure(const char *dir);
/* From now on, to this process and those that it forks, any spool is empty and fails to open. */
void spool_abandon(void);
bool spool_is_abandoned(void);

/* Also brings `queue` up to date. A thread may have one spool locked at a time. */
int spool_lock(struct spool *spool, bool exclusive);
/* Both, for a spool that exists. */
int spool_open_locked(const char *dir, bool exclusive, struct spool *spool);
void spool_unlock(struct spool *spool);
/* Lets go of `queue` alone, so that the real names stay as they are until it is unlocked. */
void spool_keep_only_lock(struct spool *spool);

static inline void spool_unlock_at_end(struct spool *const *spool)
{
    spool_unlock(*spool);
}

/* Locks it until the end of the scope, or returns the error. */
#define SPOOL_LOCKED(which, exclusive) \
    TRY(spool_lock(which, exclusive)); \
    CLEANUP(spool_unlock_at_end) struct spool *locked_spool = (which)

/* These take the lock themselves. */
int spool_put(struct spool *spool, struct spool_entry *entry);
/* Copies it, with strings in `arena`. -ENOENT if it has gone. */
int spool_fetch(struct spool *spool, uint64_t id, struct spool_entry *entry, struct arena *arena);
/* Removes it, and then its file. */
int spool_drop(struct spool *spool, const struct spool_entry *entry);

enum spool_glance { SPOOL_EMPTY, SPOOL_BUSY, SPOOL_MAY_NAME };
/* Whether the spool in `dir` has entries, and as queue_may_name(). It takes no lock, and one system
 * call while nothing changes. */
enum spool_glance spool_glance(const char *dir, const char *path);

/* Opens one of its folders, making it if need be. */
int spool_folder(const struct spool *spool, const char *name);
/* The absolute path of the entry's file. */
char *spool_file_path(const struct spool *spool, const struct spool_entry *entry);
/* A name for that file, which ends as the entry's own does. */
char *spool_file_name(const struct spool_entry *entry);

void spool_after_fork(void);
