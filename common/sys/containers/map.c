#include "sys/containers/map.h"

#include "sys/hash/hash.h"

static struct map_slot *slot_for(const struct map *map, const char *key)
{
    size_t mask = map->capacity - 1, at = hash64(key, strlen(key)) & mask;
    while (map->slots[at].key && !str_equal(map->slots[at].key, key))
        at = (at + 1) & mask;
    return &map->slots[at];
}

void *map_get(const struct map *map, const char *key)
{
    return map->count && key ? slot_for(map, key)->value : NULL;
}

static int grow_table(struct map *map)
{
    struct map bigger = {.count = map->count, .capacity = MAX(2 * map->capacity, 16)};
    if (!(bigger.slots = calloc(bigger.capacity, sizeof *bigger.slots)))
        return -ENOMEM;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].key)
            *slot_for(&bigger, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = bigger;
    return 0;
}

int map_put(struct map *map, const char *key, void *value)
{
    if (2 * (map->count + 1) > map->capacity)
        TRY(grow_table(map));
    struct map_slot *slot = slot_for(map, key);
    map->count += !slot->key;
    *slot = (struct map_slot){key, value};
    return 0;
}

void map_free(struct map *map)
{
    cleanup_free(&map->slots);
    *map = (struct map){0};
}
