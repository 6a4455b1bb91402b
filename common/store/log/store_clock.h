/* The store's clock file has the time at which the last event ended, by its writer's clock. Hosts'
 * clocks differ, so each writer keeps its own at least as late, and a save that waited for another
 * one sorts after it. The file also tells the folding host that there is news. */
#pragma once

#include "store/store.h"

/* 0 if there is none. */
int64_t store_clock_read(const struct store *store);
void store_clock_write(const struct store *store, int64_t time);
