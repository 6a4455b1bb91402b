/* Whole contents, read from the disk and checked against their hash. */
#pragma once

#include "objects/objects_internal.h"

/* A pace that remembers having stopped the work, which is then no fault of the copy being read. */
struct watched_pace {
    struct pace pace;
    const struct pace *inner;
    int stopped;
};

void pace_watch(struct watched_pace *watched, const struct pace *inner);

/* Decodes all of a packed content. Unless `readers` is NULL, only packs with those count. */
int packed_verify(struct objects *objects, struct hash hash, const struct access *readers,
                  const struct pace *pace);
