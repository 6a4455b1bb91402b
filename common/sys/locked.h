/* A mutex that is held to the end of a block. */
#pragma once

#include "sys/base.h"

#include <pthread.h>

static inline void cleanup_unlock(pthread_mutex_t *const *lock)
{
    pthread_mutex_unlock(*lock);
}

#define LOCKED(mutex)       \
    CLEANUP(cleanup_unlock) \
    pthread_mutex_t *const held = (pthread_mutex_lock(mutex), (mutex))
