#include "store/log/recent_saves.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct saved {
    struct stamp stamp;
    struct hash hash;
} saved[127];

void recent_saves_add(const struct event *event)
{
    pthread_mutex_lock(&lock);
    saved[event->after.inode % COUNT_OF(saved)] = (struct saved){event->after, event->hash};
    pthread_mutex_unlock(&lock);
}

bool recent_saves_find(const struct stamp *stamp, struct hash *hash)
{
    pthread_mutex_lock(&lock);
    const struct saved *slot = &saved[stamp->inode % COUNT_OF(saved)];
    bool found =
        stamp->mode && (hash ? stamp_proves_unchanged : stamp_unchanged)(&slot->stamp, stamp);
    if (found && hash)
        *hash = slot->hash;
    pthread_mutex_unlock(&lock);
    return found;
}

void recent_saves_forget(void)
{
    pthread_mutex_lock(&lock);
    memset(saved, 0, sizeof saved);
    pthread_mutex_unlock(&lock);
}

void recent_saves_after_fork(void)
{
    if (pthread_mutex_trylock(&lock) != 0)
        memset(saved, 0, sizeof saved);
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
