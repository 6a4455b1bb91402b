/* The keeper has no terminal, so it posts its warnings in the store, for the next save or `status`
 * to show. Each host appends to a file of its own, since two that write one file can tear it or
 * hang their mounts. A file that has grown long starts again. */
#pragma once

#include "store/store.h"

struct notices_offset {
    uint64_t file, offset;
};

/* How far one reader has come in each file. A zeroed one is at their starts. */
typedef VEC(struct notices_offset) notices_cursor;

void keeper_notices_post(const struct store *store, const char *text);
/* For `rank` to show, since rank 0 may not be protected. It is dropped if `subject` has had a
 * notice after the time `since`. */
void keeper_notices_post_once(const struct store *store, const char *subject, int64_t since,
                              const char *rank, const char *text);
/* Whether this text was posted after `since`. */
bool keeper_notices_have(const struct store *store, const char *text, int64_t since);
/* Calls `show` for each one that was posted after the time `*since`, the oldest first, and moves
 * that on. */
void keeper_notices_read(const struct store *store, uint64_t *since,
                         void (*show)(const char *text, int64_t time, void *context),
                         void *context);
/* Moves the cursor past all that there are. */
void keeper_notices_skip(const struct store *store, notices_cursor *cursor);
/* The same, and gives notice of those that are for this process to show. */
void keeper_notices_pass_on(const struct store *store, notices_cursor *cursor);
/* Gives notice of those that were posted for a rank after `since`, and that it has not shown. */
void keeper_notices_pass_on_unshown(const struct store *store, int64_t since);
