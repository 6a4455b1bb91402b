/* Which loose copies and which parts a store has, from its two listings and the directories of its
 * small packs. A snapshot that other processes outdate at any time: whoever fails to read something
 * asks catalog_changed() whether to try again. Thread-safe. */
#pragma once

#include "objects/packs/pack.h"
#include "sys/locked.h"

/* How often a read follows a content that keeps moving. */
#define MOVES_MAX 16

struct catalog {
    pthread_mutex_t lock;
    int store, loose_dir, pack_dir; /* the last two are negative while the folder is missing */
    uint64_t generation;            /* grows with every change; 0 before the first listing */
    strings loose;
    part_places packs; /* by pack_compare() */
    part_places parts; /* by home, newest first */
    int unlisted;      /* why some pack's directory could not be read, or 0 */
};

int catalog_init(struct catalog *catalog, int store);
void catalog_free(struct catalog *catalog);

int catalog_refresh(struct catalog *catalog);
int catalog_refresh_loose(struct catalog *catalog);
/* Makes the first listing if need be, and tells the generation. */
int catalog_ready(struct catalog *catalog, uint64_t *generation);
/* Refreshes. Whether anything changed since `*generation`, which it updates. */
bool catalog_changed(struct catalog *catalog, uint64_t *generation);
/* Makes a part of an unfinished pack readable in this process. */
int catalog_add(struct catalog *catalog, const struct part_place *part);

/* These replace what the list held. A NULL `home` means all. */
int catalog_parts(struct catalog *catalog, const struct hash *home, part_places *parts);
int catalog_packs(struct catalog *catalog, bool unfinished, part_places *packs);
int catalog_loose(struct catalog *catalog, struct hash hash, strings *names);
/* Changes whenever the parts of `home` do. */
uint64_t catalog_stamp(struct catalog *catalog, struct hash home);
/* A serial above that of every pack. */
uint64_t catalog_next_serial(struct catalog *catalog);
int catalog_unlisted(struct catalog *catalog);

/* Descriptors that stay the catalog's, or -errno. */
int catalog_loose_dir(struct catalog *catalog);
int catalog_pack_dir(struct catalog *catalog);
int catalog_open_pack(struct catalog *catalog, const struct part_place *pack);
