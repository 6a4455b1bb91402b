/* The keeper has no terminal, so it posts its warnings in a file of the store, for the next save or
 * `status` to show. Each reader keeps its own offset. A file that has grown long starts again. */
#pragma once

#include "store/store.h"

void keeper_notices_post(const struct store *store, const char *text);
/* Calls `show` for each one after `*offset`, and moves that on. */
void keeper_notices_read(const struct store *store, uint64_t *offset,
                         void (*show)(const char *text, int64_t time, void *context),
                         void *context);
uint64_t keeper_notices_end(const struct store *store);
