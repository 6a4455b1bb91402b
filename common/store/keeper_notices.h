/* The keeper has no terminal, so it posts its warnings in a file of the store, for the next save or
 * `status` to show. Each reader keeps its own offset. A file that has grown long starts again. */
#pragma once

#include "store/store.h"

void keeper_notices_post(const struct store *store, const char *text);
/* For `rank` to show, since rank 0 may not be protected. It is dropped if `subject` has had a
 * notice after the time `since`. */
void keeper_notices_post_once(const struct store *store, const char *subject, int64_t since,
                              const char *rank, const char *text);
/* Calls `show` for each one after `*offset`, and moves that on. */
void keeper_notices_read(const struct store *store, uint64_t *offset,
                         void (*show)(const char *text, int64_t time, void *context),
                         void *context);
/* Likewise gives notice of those that are for this process to show. */
void keeper_notices_pass_on(const struct store *store, uint64_t *offset);
/* Gives notice of those that were posted for a rank after `since`, and that it has not shown. */
void keeper_notices_pass_on_unshown(const struct store *store, int64_t since);
uint64_t keeper_notices_end(const struct store *store);
