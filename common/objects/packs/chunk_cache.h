/* The chunks that were last read, decoded and checked. They serve small reads, reads that were
 * made ahead, and as the bases of the next version. Thread-safe. */
#pragma once

#include "objects/codec/codec.h"
#include "sys/hash/hash.h"

#include <pthread.h>

#define CACHE_SLOTS_DEFAULT (64 * MIB / CHUNK_MAX)
#define CACHE_SLOTS_MAX (160 * MIB / CHUNK_MAX)

struct cache_slot {
    struct hash hash;
    uint32_t length; /* 0 if the slot is empty */
    bool ready;
    bool served; /* it was asked for, and not only read ahead */
    unsigned holders;
    uint64_t last_use;
    uint8_t *bytes;
};

struct chunk_cache {
    pthread_mutex_t lock;
    pthread_cond_t filled;
    uint64_t clock;
    size_t count;   /* of the slots that may be used. It is fixed before the first is */
    uint8_t *bytes; /* of all slots */
    struct cache_slot slots[CACHE_SLOTS_MAX];
};

/* `cache` starts zeroed. */
void chunk_cache_init(struct chunk_cache *cache);
/* Holds the chunk's slot. If it is not `ready`, the caller has to fill it. With `wait`, it waits
 * for a thread that is filling it; without, that is -EBUSY. */
int chunk_cache_hold(struct chunk_cache *cache, struct hash hash, uint32_t length, bool wait,
                     struct cache_slot **slot);
/* Tells how that went, and returns `result`. After a failure the slot is no longer held. */
int chunk_cache_fill(struct chunk_cache *cache, struct cache_slot *slot, int result);
void chunk_cache_release(struct chunk_cache *cache, struct cache_slot *slot);
/* Copies a base out if it is there. If it was served, its slot is the next to go: its successor
 * stands for it from now on, so that versions read in order need the room of one. */
bool chunk_cache_copy_base(struct chunk_cache *cache, struct hash hash, uint32_t length,
                           uint8_t *chunk);
void chunk_cache_free(struct chunk_cache *cache);
