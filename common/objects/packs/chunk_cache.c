#include "objects/packs/chunk_cache.h"

#include "sys/locked.h"

#include <sys/mman.h>

#define HUGE_PAGE (2 * MIB)

void chunk_cache_init(struct chunk_cache *cache)
{
    pthread_mutex_init(&cache->lock, NULL);
    pthread_cond_init(&cache->filled, NULL);
    cache->count = CACHE_SLOTS_DEFAULT;
}

static struct cache_slot *find_slot(struct chunk_cache *cache, struct hash hash, uint32_t length)
{
    for (struct cache_slot *slot = cache->slots; slot < cache->slots + cache->count; slot++)
        if (slot->length == length && hash_equal(slot->hash, hash))
            return slot;
    return NULL;
}

/* In one piece and in huge pages, since small ones take as long to come by as to fill. */
static bool allocate_slots(struct chunk_cache *cache)
{
    size_t size = (cache->count * CHUNK_MAX + HUGE_PAGE - 1) / HUGE_PAGE * HUGE_PAGE;
    if (!(cache->bytes = aligned_alloc(HUGE_PAGE, size)))
        return false;
    madvise(cache->bytes, size, MADV_HUGEPAGE);
    for (size_t i = 0; i < cache->count; i++)
        cache->slots[i].bytes = cache->bytes + i * CHUNK_MAX;
    return true;
}

static struct cache_slot *least_recent_slot(struct chunk_cache *cache)
{
    struct cache_slot *oldest = NULL;
    if (!cache->bytes && !allocate_slots(cache))
        return NULL;
    for (struct cache_slot *slot = cache->slots; slot < cache->slots + cache->count; slot++)
        if (!slot->holders && (!oldest || slot->last_use < oldest->last_use))
            oldest = slot;
    return oldest;
}

static struct cache_slot *hold_slot(struct chunk_cache *cache, struct cache_slot *slot)
{
    slot->holders++;
    slot->last_use = ++cache->clock;
    return slot;
}

int chunk_cache_hold(struct chunk_cache *cache, struct hash hash, uint32_t length, bool wait,
                     struct cache_slot **held_slot)
{
    LOCKED(&cache->lock);
    struct cache_slot *slot;
    while ((slot = find_slot(cache, hash, length)) && !slot->ready) {
        if (!wait)
            return -EBUSY;
        pthread_cond_wait(&cache->filled, &cache->lock);
    }
    if (!slot) {
        if (!(slot = least_recent_slot(cache)))
            return -ENOMEM;
        *slot = (struct cache_slot){.hash = hash, .length = length, .bytes = slot->bytes};
    }
    slot->served |= wait;
    *held_slot = hold_slot(cache, slot);
    return 0;
}

int chunk_cache_fill(struct chunk_cache *cache, struct cache_slot *slot, int result)
{
    LOCKED(&cache->lock);
    slot->ready = result == 0;
    if (result < 0)
        *slot = (struct cache_slot){.bytes = slot->bytes};
    pthread_cond_broadcast(&cache->filled);
    return result;
}

void chunk_cache_release(struct chunk_cache *cache, struct cache_slot *slot)
{
    LOCKED(&cache->lock);
    slot->holders--;
}

bool chunk_cache_copy_base(struct chunk_cache *cache, struct hash hash, uint32_t length,
                           uint8_t *chunk)
{
    pthread_mutex_lock(&cache->lock);
    struct cache_slot *slot = find_slot(cache, hash, length);
    slot = slot && slot->ready ? hold_slot(cache, slot) : NULL;
    if (slot && slot->served)
        slot->last_use = 0;
    pthread_mutex_unlock(&cache->lock);
    if (slot) {
        memcpy(chunk, slot->bytes, length);
        chunk_cache_release(cache, slot);
    }
    return slot != NULL;
}

void chunk_cache_free(struct chunk_cache *cache)
{
    free(cache->bytes);
}
