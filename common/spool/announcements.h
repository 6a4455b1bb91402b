/* What a store knows of an entry that waits: an event with EVENT_SPOOLED, which stays open in its
 * writer's log, and a marker. The fold goes no further than the first of them, and if the host is
 * lost they say what was lost with it (fold/spooled_writers.h). The drainer logs the change itself
 * as new events, and then cancels the announcement. */
#pragma once

#include "spool/entry.h"
#include "store/log/writer_log.h"

/* Announces an entry that is about to get its turn, and gives it its `log`, `event` and times. It
 * goes on with the event that has the number `entry->event`, if that is in this log. */
int announcement_make(struct writer_log *log, struct spool_entry *entry, struct arena *arena);
/* `state` is FAILED or CANCELLED. It is no error if the log has gone. */
int announcement_end(const struct store *store, const struct spool_entry *entry,
                     enum event_state state);
/* Before the entry leaves the spool: without it, an open announcement says that it was lost. */
int announcement_sync(const struct store *store, const struct spool_entry *entry);
