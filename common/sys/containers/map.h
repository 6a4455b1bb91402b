/* A table from strings to pointers. It owns neither. A zeroed one is empty. */
#pragma once

#include "sys/base.h"

struct map {
    struct map_slot {
        const char *key;
        void *value;
    } * slots;
    size_t count, capacity;
};

void *map_get(const struct map *map, const char *key);
int map_put(struct map *map, const char *key, void *value);
void map_free(struct map *map);
#define AUTO_MAP CLEANUP(map_free)
