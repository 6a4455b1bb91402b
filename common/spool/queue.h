/* The spool's entries, as its file `queue` has them. That file is only added to: an entry is
 * written anew, whole, each time that it changes, and the last record counts. Only the drainer
 * replaces it by a shorter one. It accounts for every turn, so a damaged record shows as a gap, and
 * the entries that were queued behind it are SPOOLED_AFTER_GAP. `root` is the spool's folder.
 * spool.h has the locking. */
#pragma once

#include "spool/entry.h"

#define FILE_QUEUE "queue"

/* A zeroed one has read nothing. */
struct queue {
    VEC(struct spool_entry) entries; /* the open ones, and then the rest in their turn */
    uint64_t last_turn;

    bool gap; /* which no writer has seen yet */
    struct stamp seen;
    uint64_t offset;
    char first_checksum[16]; /* tells the file from one that has replaced it */
    uint64_t names[64];      /* a bit for the last name of each path */
    struct arena texts;      /* they last until the file is replaced */
};

/* Takes in what is new. It fails on a disk that has turned read-only, where nothing can drain. */
int queue_read(struct queue *queue, int root);
void queue_free(struct queue *queue);

struct spool_entry *queue_find(const struct queue *queue, uint64_t id);
/* Whether a component of `path` may be the last name of an entry's. Never wrongly false. */
bool queue_may_name(const struct queue *queue, const char *path);

/* These need the exclusive lock, and move the entries. None is durable before queue_sync(). */

/* Adds or replaces it. One that is not open gets a turn, if it has none. */
int queue_put(struct queue *queue, int root, struct spool_entry *entry);
int queue_remove(struct queue *queue, int root, uint64_t id);
/* Replaces the file if it has no entries, or is mostly made of old ones. */
int queue_shorten(struct queue *queue, int root);

int queue_sync(int root);
