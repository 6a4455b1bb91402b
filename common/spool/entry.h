/* One change that a program has made, and that waits in the spool for its turn.
 *
 *   State     The entry                                            Next
 *   --------  ---------------------------------------------------  --------------------------------
 *   open      has no turn, since its file is being written         queued; or gone, if it is given
 *                                                                  up or goes direct
 *   queued    is what protected processes here see (view.h)        started
 *   started   is the drainer's, which may be copying its file      applying
 *   applying  has taken effect or not, as the real files show      gone; or started, after an error
 */
#pragma once

#include "store/log/writer_id.h"
#include "store/stamp.h"
#include "sys/containers/arena.h"

enum spool_kind { SPOOL_SAVE, SPOOL_SYMLINK, SPOOL_DELETE, SPOOL_RMDIR, SPOOL_RENAME };

enum spool_flag {
    SPOOLED_OPEN = 1 << 0,
    SPOOLED_STARTED = 1 << 1,
    SPOOLED_APPLYING = 1 << 2,
    SPOOLED_NAMED = 1 << 3,    /* other processes see it even while it is open */
    SPOOLED_RECORDED = 1 << 4, /* history is to have the file */
    SPOOLED_MINOR = 1 << 5,    /* it is no checkpoint on its own */
    SPOOLED_TEMP = 1 << 6,     /* a file that the program is to rename, or one in such a folder */
    SPOOLED_HASHED = 1 << 7,   /* `hash` is known */
    SPOOLED_GROWING = 1 << 8,  /* a child of its owner may still be writing it */
    SPOOLED_STEP = 1 << 9,     /* a folder is renamed to a step folder of `dir` */
    SPOOLED_PLACEHOLDER = 1 << 10, /* `path` holds a placeholder (placeholders.h) */
    SPOOLED_RENAMING = 1 << 11,    /* which may get another name at any moment */
    SPOOLED_EXITED = 1 << 12,      /* its owner has exited with 0 */
    SPOOLED_AFTER_GAP = 1 << 13,   /* an entry before it is missing from a damaged queue */
};

struct spool_entry {
    uint64_t id, turn;
    enum spool_kind kind;
    unsigned flags;
    /* Absolute, and without symlinks. `to` is a rename's, and `dir` the checkpoint directory. */
    const char *path, *to, *dir;
    const char *disk;  /* the kind of the directory's filesystem */
    uint32_t mount;    /* how much of `dir` is that filesystem's mount point */
    const char *file;  /* what a save or a symlink has in files/ */
    const char *owner; /* see owners.h */
    const char *log; /* in which it is announced, as the event `event` unless that is 0; or NULL */
    uint64_t event;
    int64_t began, ended, time; /* as an event's */
    struct stamp before;        /* what its target was, to the program */
    struct stamp after;         /* what it makes of it */
    struct hash hash;
    /* That the program asked for, and that `file` began with. Without `made`, the file's counts. */
    uint32_t mode, made;
    int error; /* of the drainer's last try */
    int64_t failed_at;
};

void spool_entry_put(struct buf *out, const struct spool_entry *entry);
/* False if the record is no sound entry. Strings point into it. */
bool spool_entry_get(const struct record *record, struct spool_entry *entry);
/* Gives the entry strings that last as long as the arena. */
int spool_entry_keep(struct spool_entry *entry, struct arena *arena);
uint64_t spool_entry_new_id(void);
/* For `mount`. */
uint32_t spool_entry_find_mount(const char *dir);
/* Whether the directory's filesystem is still where it was. 1 or 0. */
int spool_entry_is_mounted(const struct spool_entry *entry);

/* The name that it changes last. */
static inline const char *spool_entry_target(const struct spool_entry *entry)
{
    return entry->to ? entry->to : entry->path;
}

/* Whether it gives a checkpoint file its bytes or its name. */
static inline bool spool_entry_is_major(const struct spool_entry *entry)
{
    return (entry->flags & (SPOOLED_RECORDED | SPOOLED_MINOR)) == SPOOLED_RECORDED;
}

static inline uint64_t spool_entry_bytes(const struct spool_entry *entry)
{
    return entry->kind == SPOOL_SAVE ? entry->after.size : 0;
}

/* Whether it must keep its order with a change that `owner`, which may be NULL, makes in `dir`. */
bool spool_entry_concerns(const struct spool_entry *entry, const char *dir, const char *owner);
/* Names what it has beside its target. */
struct event_tag spool_entry_tag(const struct spool_entry *entry);
/* Where a save's bytes are copied to before they get their name. */
char *spool_entry_staged(const struct spool_entry *entry);
/* For one that is applying: whether the real files show that it has taken effect. */
bool spool_entry_has_landed(const struct spool_entry *entry);
/* As stamp_unchanged(), for a file that may have moved from the spool to its place. */
bool spool_stamps_agree(const struct stamp *a, const struct stamp *b);
