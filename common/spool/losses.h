/* The writers whose spools a store has given up. Each has a file in lost/, for a month. A drainer
 * that finds its writer there leaves the directory alone. */
#pragma once

#include "store/store.h"

/* Durably. Its entries from the time `from` on are lost, as was found at `until`. */
int loss_record(const struct store *store, const char *log, int64_t from, int64_t until);
/* 1 or 0. */
int loss_includes(const struct store *store, const char *log);
/* Whether any writer has lost an entry from before `time`, and had not been given up by then. */
bool loss_precedes(const struct store *store, int64_t time);
