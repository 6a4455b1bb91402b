/* Open listings of folders in which entries wait. Each shows its folder as it was in the view when
 * it was opened or rewound: the drainer changes only the names that it leaves out. */
#pragma once

#include "spool/view.h"

#include <dirent.h>

extern unsigned spool_listing_count;

static inline bool spool_listings_exist(void)
{
    return __atomic_load_n(&spool_listing_count, __ATOMIC_RELAXED);
}

/* Takes `changes` over. `listing` may be NULL. */
void spool_listing_begin(DIR *listing, struct listing_changes *changes);
void spool_listing_end(DIR *listing);

bool spool_listing_hides(DIR *listing, const char *name);
/* Once the real names have run out: the next one to add, or NULL. */
const struct dirent *spool_listing_next(DIR *listing);

void spool_listings_after_fork(void);
