/* A file in the state SPOOLED (open_file.h), from its open to its last close. For use inside a
 * guard, on a file that is locked. Wherever a function says that the file goes direct, it has
 * another state afterwards, and the caller goes on with that. */
#pragma once

#include "preload/open_file.h"
#include "spool/spool.h"

/* Puts the entry, open, and returns a descriptor of its new file. */
int spooled_file_create(struct spool *spool, struct open_file *file, struct spool_entry *entry,
                        int flags);
/* This process's file of that entry, locked and in use; or NULL. */
struct open_file *spooled_file_find(uint64_t id);
/* Likewise, one that has got its turn under this path while it is open. */
struct open_file *spooled_file_find_queued(const char *path);

/* Before the real file at that path is used: such a file goes direct, so that they are one. */
void spooled_file_make_real(const char *path);

/* For one whose descriptors were closed unseen. */
int spooled_file_open_by_name(const struct open_file *file);

/* Before it grows by `bytes`: waits for room, or goes direct. */
void spooled_file_will_write(struct open_file *file, uint64_t bytes);
/* After a write has found no room all the same. Returns whether to try it again. */
bool spooled_file_make_room(struct open_file *file, uint64_t bytes);

/* At an fsync: it gets its turn if it is whole so far. */
void spooled_file_synced(struct open_file *file);
/* Before a rename: it gets its turn as it is, or goes direct. */
void spooled_file_queue_now(struct open_file *file);
/* At the last close: it gets its turn, or goes direct. An error is the close's. */
int spooled_file_finish(struct open_file *file, int reader);

/* For the file of an entry that this process has fetched, which may have changed since. */
int spooled_file_queue(struct spool *spool, struct open_file *file, struct spool_entry *entry,
                       int reader);
/* It will never have a name: it has been deleted, or with `error` its save has failed. */
void spooled_file_give_up(struct open_file *file, int error);
