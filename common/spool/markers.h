/* For each entry that is announced, the store has an empty file whose name says whose it is, when
 * it came, and roughly where. One listing then tells any host whether it must wait.
 *
 * Markers lie among the writers' logs, which a protected program lists anyway. They are hints and
 * not durable: what counts is the announcement (announcements.h). */
#pragma once

#include "spool/entry.h"
#include "store/store.h"

struct marker {
    struct process writer;
    int64_t time;               /* by the store's clock */
    uint32_t path, folder, top; /* digests of its target, the target's folder, and its first name */
};

bool marker_parse(const char *name, struct marker *marker);
/* Whether it may change what `path`, which is relative, is; or with `inside`, what it holds. */
bool marker_may_touch(const struct marker *marker, const char *path, bool inside);

int marker_make(const struct store *store, const struct spool_entry *entry);
/* As a sign that the drain goes on. */
void marker_touch(const struct store *store, const struct spool_entry *entry);
void marker_remove(const struct store *store, const struct spool_entry *entry);
/* Those of the log up to that time. */
void markers_remove_of(const struct store *store, const char *log, int64_t time);
