#include "store/log/recent_saves.h"

#include "sys/locked.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct saved {
    struct stamp stamp;
    struct hash hash;
    bool afresh;
} saved[127];

void recent_saves_add(const struct event *event)
{
    LOCKED(&lock);
    saved[event->after.inode % COUNT_OF(saved)] = (struct saved){
        event->after, event->hash, !(event->flags & (EVENT_APPENDED | EVENT_CONTINUES))};
}

bool recent_saves_find(const struct stamp *stamp, struct hash *hash)
{
    LOCKED(&lock);
    const struct saved *slot = &saved[stamp->inode % COUNT_OF(saved)];
    bool found =
        stamp->mode && (hash ? stamp_proves_unchanged : stamp_unchanged)(&slot->stamp, stamp);
    if (found && hash)
        *hash = slot->hash;
    return found;
}

bool recent_saves_wrote_afresh(const struct stamp *stamp)
{
    LOCKED(&lock);
    const struct saved *slot = &saved[stamp->inode % COUNT_OF(saved)];
    return slot->afresh && stamp_unchanged(&slot->stamp, stamp);
}

void recent_saves_forget(void)
{
    LOCKED(&lock);
    memset(saved, 0, sizeof saved);
}

void recent_saves_after_fork(void)
{
    if (pthread_mutex_trylock(&lock) != 0)
        memset(saved, 0, sizeof saved);
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
