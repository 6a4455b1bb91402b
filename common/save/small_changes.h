/* Small changes to a big file. History does not take a copy of the file for each: it notes how many
 * bytes it is behind, and takes the file again once they add up.
 *
 * A note holds only for the live file's present stamp, and promises that no version shares that
 * file's bytes, so that it may change without a copy being made first. */
#pragma once

#include "store/stamp.h"
#include "store/store.h"

#define SMALL_CHANGES_FILE_MIN (8 * MIB)

static inline bool change_is_large(uint64_t changed, uint64_t size)
{
    return changed >= size / 8;
}

/* Whether there is a note for the file with this stamp. `bytes` may be NULL. */
bool small_changes_find(const struct store *store, const char *path, const struct stamp *live,
                        uint64_t *bytes);
int small_changes_note(const struct store *store, const char *path, const struct stamp *live,
                       uint64_t bytes);
void small_changes_forget(const struct store *store, const char *path);
