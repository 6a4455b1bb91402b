/* The writers whose spools a store has given up. Each has a file in lost/, for a month. A drainer
 * that finds its writer there leaves the directory alone. */
#pragma once

#include "store/store.h"

/* Durably. Its entries from the time `from` on are lost, as was found at `until`. */
int loss_record(const struct store *store, const char *log, int64_t from, int64_t until);
/* By a writer that goes on: of its events up to this number, those that still wait are lost. */
int loss_declare(const struct store *store, const char *log, uint64_t events);
/* As loss_record(), for those. It leaves the writer's later entries alone. */
int loss_record_declared(const struct store *store, const char *log, int64_t from, int64_t until);
/* 1 or 0. */
int loss_includes(const struct store *store, const char *log);
/* Whether any writer has lost an entry from before `time`, and had not been given up by then. */
bool loss_precedes(const struct store *store, int64_t time);

/* Whoever gives a spool up may be no resume. So the news waits for one among the writers' logs,
 * which a protected program lists anyway. */
#define LOSS_NEWS "untold-loss"
void loss_news_post(const struct store *store, const struct buf *text);
/* Gives notice of it, and returns whether there is any. */
bool loss_news_tell(const struct store *store);
void loss_news_remove(const struct store *store);
