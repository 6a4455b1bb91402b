/* What one process knows of a store's contents. */
#pragma once

#include "objects/cache.h"
#include "objects/objects.h"
#include "objects/reader.h"
#include "objects/shelf.h"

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
