/* The descriptors that we follow. It has no limit on their numbers, and asking about one takes no
 * lock and no system call.
 *
 * A handle stands for one open file. It is finished when its last holder, a descriptor or a shared
 * mapping, goes, and freed when no thread uses it either. */
#pragma once

#include "save/save.h"

#include <pthread.h>
#include <stdio.h>

enum handle_kind {
    HANDLE_NONE,
    HANDLE_MARKED,  /* open to write, and no more: it gets a handle if it is renamed while open */
    HANDLE_OTHER,   /* its handle has nothing to do at present */
    HANDLE_SIDECAR, /* see sidecar.h */
    HANDLE_WATCHED, /* its content will decide, at close */
    HANDLE_TEMP,    /* see temp.h */
    HANDLE_SAVE,
};

struct handle {
    struct handle *next;
    /* Under the table's lock: */
    unsigned holders, users;
    char *staged_path, *staged_name; /* copies, for looking it up */
    const void *mapped;
    pthread_mutex_t lock; /* for the rest. It is taken before the table's. */
    enum handle_kind kind;
    struct save save;
    char *given; /* a sidecar's path as the program gave it */
    int64_t opened;
    uint64_t inode;
    unsigned children; /* table_children() when it was opened */
    bool exclusive;    /* it was made with O_EXCL */
    bool overtaken;    /* a later save of its path has begun; it had `overtaken_at` bytes then */
    uint64_t overtaken_at;
    uint64_t written, flushed, presize;
    const void *failed_bytes; /* of the write that set save.error, in case it is tried again */
    void *mapping;
    void *lock_pin;  /* see locking.c */
    bool locked_out; /* a lock was refused */
    /* It is open on a good file, while a piece that ends at `piece_end` awaits the rest. */
    bool may_continue;
    uint64_t piece_end;
    unsigned superblocks; /* how often an HDF5 file's first block has been written */
};

struct slot {
    struct handle *handle;
    FILE *stream;
    enum handle_kind kind;
};

#define TABLE_PAGE_BITS 16
extern struct slot *table_pages[1 << (31 - TABLE_PAGE_BITS)];

extern int table_highest; /* no descriptor above it is followed */

static inline struct slot *table_slot(int fd)
{
    struct slot *page =
        fd < 0 ? NULL : __atomic_load_n(&table_pages[fd >> TABLE_PAGE_BITS], __ATOMIC_ACQUIRE);
    return page ? &page[fd & ((1 << TABLE_PAGE_BITS) - 1)] : NULL;
}

static inline enum handle_kind table_kind(int fd)
{
    const struct slot *slot = table_slot(fd);
    return slot ? __atomic_load_n(&slot->kind, __ATOMIC_RELAXED) : HANDLE_NONE;
}

/* Moves a descriptor between HANDLE_NONE and HANDLE_MARKED. False if it has a handle, or if that
 * takes table_attach(). */
static inline bool table_mark(int fd, bool marked)
{
    struct slot *slot = table_slot(fd);
    if (!slot || fd > __atomic_load_n(&table_highest, __ATOMIC_RELAXED) ||
        __atomic_load_n(&slot->kind, __ATOMIC_RELAXED) > HANDLE_MARKED)
        return false;
    __atomic_store_n(&slot->kind, marked ? HANDLE_MARKED : HANDLE_NONE, __ATOMIC_RELAXED);
    return true;
}

/* Each of these returns a handle that is locked and in use, or NULL. */
struct handle *handle_new(enum handle_kind kind);
struct handle *handle_of(int fd);
/* The latest staged save of this absolute path. */
struct handle *handle_staging(const char *path);
struct handle *handle_mapped_at(const void *address);
/* Takes `fd` out of the table. The handle's holders still count it. */
struct handle *table_detach(int fd, FILE **stream);
void handle_release(struct handle *const *handle);
#define AUTO_HANDLE CLEANUP(handle_release)

int table_attach(int fd, struct handle *handle, FILE *stream);
/* Undoes table_attach(), for a handle that is locked. */
void table_forget(int fd, struct handle *handle);
void table_set_stream(int fd, FILE *stream);
FILE *table_stream(int fd);
void handle_set_kind(struct handle *handle, enum handle_kind kind);
/* Returns how many holders it has now. */
unsigned handle_add_holders(struct handle *handle, int change);
/* The next followed descriptor from `fd` on, or -1. */
int table_next(int fd);

/* Tells the table that a handle's `save.staged` or `mapping` has changed. */
void handle_publish(struct handle *handle);
/* Whether its save is staged, and no other process has joined it. If one has, it goes on in place.
 */
bool handle_still_staged(struct handle *handle);
/* Whether this absolute path has a staged save. */
bool table_stages(const char *path);

extern unsigned table_staged_count;

/* Never wrongly false. */
static inline bool table_has_staged(void)
{
    return __atomic_load_n(&table_staged_count, __ATOMIC_RELAXED);
}

bool table_has_mappings(void);
/* Takes no lock: an allocator calls munmap() with its own held. */
bool table_may_map(const void *address);
/* The name that the program believes the staged file `name` to have, if that is ours and new. */
bool table_name_of_staged(const char *name, char *target, size_t size);

/* A child that is started while a file is open may hold it too. */
void table_note_child(void);
unsigned table_children(void);
void table_after_fork(void);
