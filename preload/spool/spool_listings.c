#include "preload/spool/spool_listings.h"

#include "preload/guard.h"
#include "sys/locked.h"

#include <stdio.h>

unsigned spool_listing_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct listing {
    struct listing *next;
    DIR *listing;
    struct listing_changes changes;
    size_t shown;
    struct dirent entry;
} * listings;

static struct listing **link_to(DIR *listing)
{
    struct listing **link = &listings;
    while (*link && (*link)->listing != listing)
        link = &(*link)->next;
    return link;
}

void spool_listing_begin(DIR *listing, struct listing_changes *changes)
{
    QUICK_GUARD(guard);
    struct listing *own =
        guard.entered && listing && changes->hidden.count ? malloc(sizeof *own) : NULL;
    if (!own) {
        listing_changes_free(changes);
        return;
    }
    LOCKED(&lock);
    *own = (struct listing){listings, listing, .changes = *changes};
    listings = own;
    __atomic_add_fetch(&spool_listing_count, 1, __ATOMIC_RELAXED);
}

void spool_listing_end(DIR *listing)
{
    QUICK_GUARD(guard);
    if (!guard.entered)
        return;
    LOCKED(&lock);
    struct listing **link = link_to(listing), *own = *link;
    if (!own)
        return;
    *link = own->next;
    listing_changes_free(&own->changes);
    free(own);
    __atomic_sub_fetch(&spool_listing_count, 1, __ATOMIC_RELAXED);
}

bool spool_listing_hides(DIR *listing, const char *name)
{
    QUICK_GUARD(guard);
    if (!guard.entered)
        return false;
    LOCKED(&lock);
    const struct listing *own = *link_to(listing);
    return own && listing_changes_hide(&own->changes, name);
}

const struct dirent *spool_listing_next(DIR *listing)
{
    QUICK_GUARD(guard);
    if (!guard.entered)
        return NULL;
    LOCKED(&lock);
    struct listing *own = *link_to(listing);
    if (!own || own->shown == own->changes.added.count)
        return NULL;
    const struct listed_name *name = &own->changes.added.items[own->shown++];
    own->entry = (struct dirent){name->inode, 0, sizeof own->entry, IFTODT(name->mode), ""};
    snprintf(own->entry.d_name, sizeof own->entry.d_name, "%s", name->name);
    return &own->entry;
}

void spool_listings_after_fork(void)
{
    if (pthread_mutex_trylock(&lock) != 0) {
        listings = NULL;
        spool_listing_count = 0;
    }
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
