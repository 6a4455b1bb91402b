/* Additions to a writer's log by other processes. */
#pragma once

#include "store/store.h"

/* The writer may be dead, perhaps in mid-line, or alive on this host. */
int log_append(const struct store *store, const char *id, const struct buf *records);
