/* The mounted directory's history, kept current, for many threads. Unless saves wait to be
 * recorded, the ledger is read at the first request, so a long one does not slow mounting. */
#pragma once

#include "fusefs/mount_tree.h"

/* One store's contents. A directory that is wiped and used again has a new one, and files that are
 * open keep the old. */
struct source_store {
    struct objects *objects;
    uint64_t number;
    _Atomic unsigned holders;
};

/* A found name, and the store that it was found in, which it holds. */
struct found {
    struct item item;
    struct source_store *store;
    struct stat status; /* without st_ino */
};

/* `shared` says that other users can enter the mount. Errors are those of store_open(). */
int view_start(const char *dir, bool shared);
/* Before mounting: records the saves that have ended, waiting for the lease as no request may. */
void view_take_in_saves(void);
const char *view_dir(void);
/* Never waits, so that work on a directory that has the mount inside it cannot deadlock. */
struct found view_root(void);

int view_find(const struct found *folder, const char *name, struct found *found);
int view_list(const struct found *folder, strings *names);
int view_log(struct buf *text);
void found_free(struct found *found);
