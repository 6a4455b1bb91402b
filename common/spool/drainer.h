/* The drainer, `ckptsafe keeper --spool DIR`, as other processes deal with it. A spool has one at a
 * time, which holds a lock on its file `drainer`, and writes there how far it has come. */
#pragma once

#include "spool/spool.h"

/* The listener gives the path of the `ckptsafe` command, or NULL. */
void drainer_listen(char *(*command_path)(void));

bool drainer_is_running(const struct spool *spool);
/* Unless one runs. */
int drainer_start(const struct spool *spool);

/* For a process that must do its work for a moment: kills it, and returns as drainer_claim(). */
int drainer_displace(const struct spool *spool);

/* A program's small calls to the slow filesystem would each queue behind the drain's writes. So the
 * program asks before it makes some, and the drainer rests between its blocks until they are over,
 * but never for more than a part of its time. */
int drainer_ask_to_give_way(const struct spool *spool);
void drainer_give_way(const struct spool *spool);

/* The drainer's end: a descriptor that holds the lock, or -EAGAIN. */
int drainer_claim(const struct spool *spool);
/* Before an entry's turn, and with 0 after it. Only then has a wait for that entry ended: its file
 * has left files/, and what there is to say of it is in the notices. */
void drainer_tell_turn(int claim, uint64_t id);
void drainer_tell_progress(int claim, uint64_t id, uint64_t bytes);

/* Which entries are meant. A zeroed one means all that the drainer can deal with. */
struct drain_goal {
    const char *dir, *owner; /* as in spool_entry_concerns(), unless `dir` is NULL */
    uint64_t turn;           /* none that comes later, unless this is 0 */
    /* May be NULL. It is called now and then, and ends the wait with a negative result. */
    int (*step)(void *context, uint64_t done, uint64_t total);
    void *context;
    /* May be NULL. It is asked with the lock held. */
    bool (*includes)(void *context, const struct spool *spool, const struct spool_entry *entry);
};

struct backlog {
    size_t entries, files;
    size_t without_turn; /* of the entries: those that were open when their owners died */
    uint64_t bytes;      /* that are yet to be copied */
    uint64_t last_turn;
    int64_t since; /* the time of the oldest */
    /* The latest error of any of them or of one that they wait for, and where it was met. */
    int error;
    int64_t failed_at;
    char failed_path[256];
};

/* strerror(), for a backlog's error. */
const char *drainer_strerror(int error);

/* It takes the lock. */
int drainer_backlog(struct spool *spool, const struct drain_goal *goal, struct backlog *backlog);
/* Waits for the entries that there are now, and has a drainer run meanwhile. If that meets an error
 * in them during the wait, it is returned. `left` is what remains. */
int drainer_await(struct spool *spool, struct drain_goal goal, struct backlog *left);
