#include "preload/folder_cache.h"

#include "preload/guard.h"
#include "store/settings.h"
#include "sys/file.h"
#include "sys/hash/hash.h"
#include "sys/path.h"

#include <time.h>

#define PRESENCE_BITS ((uint64_t)3)

/* One word each, so that threads need no lock: a key, with the presence in its lowest bits. */
static uint64_t cells[256];

static uint64_t key_of(const char *folder, size_t length)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return hash64(folder, length) ^ (uint64_t)now.tv_sec << 16;
}

static enum store_presence read_cell(uint64_t key)
{
    uint64_t cell = __atomic_load_n(&cells[(key >> 2) % COUNT_OF(cells)], __ATOMIC_RELAXED);
    return (cell ^ key) & ~PRESENCE_BITS ? PRESENCE_UNKNOWN : cell & PRESENCE_BITS;
}

static void write_cell(uint64_t key, enum store_presence presence)
{
    __atomic_store_n(&cells[(key >> 2) % COUNT_OF(cells)], (key & ~PRESENCE_BITS) | presence,
                     __ATOMIC_RELAXED);
}

static bool is_named_by_text(int dir, const char *path)
{
    return dir == AT_FDCWD || *path == '/';
}

static void note_presence(int dir, const char *path, enum store_presence presence)
{
    if (is_named_by_text(dir, path))
        write_cell(key_of(path, path_base(path) - path), presence);
}

enum store_presence folder_cache_recall(int dir, const char *path, size_t length)
{
    return is_named_by_text(dir, path) ? read_cell(key_of(path, length)) : PRESENCE_UNKNOWN;
}

bool folder_cache_is_storeless(int dir, const char *path)
{
    /* A glob may match the whole path and not the one that the program gave. */
    return !settings()->include &&
           folder_cache_recall(dir, path, path_base(path) - path) == PRESENCE_NO_STORE;
}

void folder_cache_note_store(int dir, const char *path, bool on_nfs)
{
    note_presence(dir, path, on_nfs ? PRESENCE_STORE_ON_NFS : PRESENCE_STORE);
}

void folder_cache_note_storeless(int dir, const char *path, const struct place *place)
{
    /* Not if a symlink has led elsewhere, if only this name is kept out, or if the folder's whole
     * path makes checkpoints of names that a relative one does not. */
    if (place->path && !place->has_store && !settings()->exclude &&
        (!place->dir || *path == '/' || !path_suggests_checkpoint(place->dir)) &&
        str_equal(path_base(path), path_base(place->path)))
        note_presence(dir, path, PRESENCE_NO_STORE);
}

bool folder_cache_holds_store(const char *folder, size_t length)
{
    uint64_t key = ~key_of(folder, length); /* a different question has different cells */
    enum store_presence known = read_cell(key);
    if (known != PRESENCE_UNKNOWN)
        return known == PRESENCE_STORE;
    GUARD(guard);
    if (!guard.entered)
        return false;
    AUTO_FREE char *store = str_format("%.*s" STORE_NAME, (int)length, folder);
    bool found = store && !place_is_of_the_system(store) &&
                 (settings()->store || file_exists_at(AT_FDCWD, store));
    write_cell(key, found ? PRESENCE_STORE : PRESENCE_NO_STORE);
    return found;
}

void folder_cache_forget(void)
{
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        __atomic_store_n(&cells[i], 0, __ATOMIC_RELAXED);
}
