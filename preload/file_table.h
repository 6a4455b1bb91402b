/* The descriptors that we follow, and an index of the open files that are staged or mapped. It has
 * no limit on the descriptors' numbers, and asking for a state takes no lock and no system call.
 *
 * An open file is finished when its last holder, a descriptor or a shared mapping, goes. It is
 * freed when no thread uses it either. */
#pragma once

#include "preload/open_file.h"

struct slot {
    struct open_file *file;
    FILE *stream;
    enum open_file_state state;
    uint32_t pattern; /* of its name, if the file may yet prove to be a checkpoint; or 0 */
};

#define TABLE_PAGE_BITS 16
extern struct slot *file_table_pages[1 << (31 - TABLE_PAGE_BITS)];

extern int file_table_highest; /* no descriptor above it is followed */

static inline struct slot *file_table_slot(int fd)
{
    struct slot *page =
        fd < 0 ? NULL : __atomic_load_n(&file_table_pages[fd >> TABLE_PAGE_BITS], __ATOMIC_ACQUIRE);
    return page ? &page[fd & ((1 << TABLE_PAGE_BITS) - 1)] : NULL;
}

static inline enum open_file_state file_table_state(int fd)
{
    const struct slot *slot = file_table_slot(fd);
    return slot ? __atomic_load_n(&slot->state, __ATOMIC_RELAXED) : OPEN_UNFOLLOWED;
}

static inline bool file_table_follows_writes(int fd)
{
    return file_table_state(fd) >= OPEN_TEMP;
}

/* Moves a descriptor between UNFOLLOWED and MARKED. False if it has a struct open_file, or if that
 * takes file_table_attach(). */
static inline bool file_table_mark(int fd, bool marked)
{
    struct slot *slot = file_table_slot(fd);
    if (!slot || fd > __atomic_load_n(&file_table_highest, __ATOMIC_RELAXED) ||
        __atomic_load_n(&slot->state, __ATOMIC_RELAXED) > OPEN_MARKED)
        return false;
    __atomic_store_n(&slot->state, marked ? OPEN_MARKED : OPEN_UNFOLLOWED, __ATOMIC_RELAXED);
    return true;
}

/* Sets a followed descriptor's pattern, and returns the one that it had. */
static inline uint32_t file_table_swap_pattern(int fd, uint32_t pattern)
{
    struct slot *slot = file_table_slot(fd);
    uint32_t before = slot ? __atomic_load_n(&slot->pattern, __ATOMIC_RELAXED) : 0;
    if (slot)
        __atomic_store_n(&slot->pattern, pattern, __ATOMIC_RELAXED);
    return before;
}

/* Each of these returns an open file that is locked and in use, or NULL. */
struct open_file *file_table_get(int fd);
/* Only in the state SAVING; any other costs no lock. */
struct open_file *file_table_get_saving(int fd);
/* The latest staged save of this absolute path. */
struct open_file *file_table_get_staged(const char *path);
/* With NULL, any that is mapped. */
struct open_file *file_table_get_mapped(const void *address);
/* Takes `fd` out of the table. The file's holders still count it. */
struct open_file *file_table_detach(int fd, FILE **stream);
void file_table_release(struct open_file *const *file);
#define AUTO_OPEN_FILE CLEANUP(file_table_release)

int file_table_attach(int fd, struct open_file *file, FILE *stream);
/* Undoes file_table_attach(), for an open file that is locked. */
void file_table_forget(int fd, struct open_file *file);
void file_table_set_stream(int fd, FILE *stream);
FILE *file_table_stream(int fd);
void file_table_set_state(struct open_file *file, enum open_file_state state);
/* Returns how many holders it has now. */
unsigned file_table_add_holders(struct open_file *file, int change);
/* The descriptor through which this process is writing that file, or -1. */
int file_table_find_writer(uint64_t device, uint64_t inode);
/* The next followed descriptor from `fd` on, or -1. */
int file_table_next(int fd);

/* For when a file's `save.staged` or `mapping` has changed. */
void file_table_update_index(struct open_file *file);

/* Whether this absolute path has a staged save. */
bool file_table_stages(const char *path);

extern unsigned file_table_staged_count;

/* Never wrongly false. */
static inline bool file_table_has_staged(void)
{
    return __atomic_load_n(&file_table_staged_count, __ATOMIC_RELAXED);
}

bool file_table_has_mappings(void);
/* Takes no lock: an allocator calls munmap() with its own held. */
bool file_table_may_map(const void *address);
/* The name that the program believes the staged file `name` to have, if that is ours and new. */
bool file_table_name_of_staged(const char *name, char *target, size_t size);
/* The absolute path that the staged file `name` stands for, if that is ours, or NULL. */
char *file_table_path_of_staged(const char *name);

void file_table_after_fork(void);
