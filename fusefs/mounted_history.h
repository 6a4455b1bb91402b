/* The mounted directory's history, kept current, for many threads. Unless saves wait to be
 * recorded, the ledger is read at the first request, so a long one does not slow mounting.
 * Requests only read the ledger: background_fold.h adds to it. */
#pragma once

#include "fusefs/mount_tree.h"

/* One store's contents. A directory that is wiped and used again has a new one, and files that are
 * open keep the old. */
struct mounted_store {
    struct objects *objects;
    uint64_t number;
    _Atomic unsigned holders;
};

/* A found name, and the store that it was found in, which it holds. A fixed name has none. */
struct mount_entry {
    struct item item;
    struct mounted_store *store;
    struct stat status; /* without st_ino */
};

/* `shared` says that other users can enter the mount. Errors are those of store_open(). */
int mounted_history_start(const char *dir, bool shared);
/* Before mounting: records the saves that have ended, waiting for the lease as no request may. */
void mounted_history_fold(void);
const char *mounted_history_dir(void);
/* Never waits, so that work on a directory that has the mount inside it cannot deadlock. */
struct mount_entry mounted_history_root(void);

int mounted_history_find(const struct mount_entry *folder, const char *name,
                         struct mount_entry *entry);
int mounted_history_list(const struct mount_entry *folder, strings *names);
/* How many there are; 0 if that cannot be told. */
uint32_t mounted_history_versions(void);
int mounted_history_log(struct buf *text);
void mount_entry_free(struct mount_entry *entry);
