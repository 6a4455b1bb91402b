/* What one process knows of a store's contents. */
#pragma once

#include "objects/objects.h"
#include "objects/packs/chunk_cache.h"
#include "objects/packs/chunk_index.h"
#include "objects/packs/pack_reader.h"

#define SPARE_READERS 16

struct objects {
    struct catalog catalog;
    struct shelves shelves;
    struct cache cache;
    bool streaming;
    pthread_mutex_t lock; /* for `spare` */
    struct reader *spare[SPARE_READERS];
    size_t spare_count;
};
