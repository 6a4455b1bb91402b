#include "preload/sidecars.h"

#include "preload/guard.h"
#include "save/name_changes.h"
#include "store/log/writer_log.h"
#include "sys/clock.h"
#include "sys/locked.h"

#define NEAR (5 * SECOND)
#define BARE_SIZE_MAX (4 * KIB) /* for a name without an extension */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t last_save;
static struct sidecar {
    char *path;
    int64_t closed;
    bool waiting;     /* written since it was last recorded */
    int64_t followed; /* the save that it was last recorded after */
} sidecars[16];

static int64_t coarse_now(void)
{
    return clock_read(CLOCK_MONOTONIC_COARSE);
}

/* A file whose content decides has been recorded already, if that is of a known format. */
static bool is_small_text(const struct place *place, uint64_t size)
{
    if (place->protection != IF_KNOWN_FORMAT)
        return size <= SIDECAR_SIZE_MAX;
    return size && size <= BARE_SIZE_MAX && !place_holds_known_format(place);
}

/* Into the store of `dir`, or if that is NULL, into any that this process is saving to. */
static bool record_sidecar(const char *path, const char *dir, unsigned flags)
{
    AUTO_PLACE struct place place = {0};
    struct stamp stamp;
    if (place_find(AT_FDCWD, path, PLACE_FOLLOW, &place) < 0 || !place.allowed ||
        !(dir ? str_equal(place.dir, dir) : writer_log_exists_in(place.dir)))
        return false;
    if (stamp_at(AT_FDCWD, place.path, &stamp) == 0 && is_small_text(&place, stamp.size))
        name_change_record(&place, flags | EVENT_MINOR);
    return true;
}

static struct sidecar *entry_for(const char *path)
{
    struct sidecar *oldest = sidecars;
    for (struct sidecar *entry = sidecars; entry < sidecars + COUNT_OF(sidecars); entry++) {
        if (entry->path && str_equal(entry->path, path))
            return entry;
        oldest = entry->closed < oldest->closed ? entry : oldest;
    }
    free(oldest->path);
    *oldest = (struct sidecar){.path = strdup(path)};
    return oldest->path ? oldest : NULL;
}

void sidecars_note_close(const char *path, int64_t opened)
{
    if (coarse_now() - opened > NEAR)
        return;
    LOCKED(&lock);
    struct sidecar *entry = entry_for(path);
    int64_t saved = __atomic_load_n(&last_save, __ATOMIC_RELAXED);
    if (entry) {
        entry->closed = coarse_now();
        entry->waiting = true;
        /* Once a checkpoint: a file of metrics may be rewritten at every step. */
        if (saved && coarse_now() - saved < NEAR && TAKE(entry->followed, saved) != saved)
            entry->waiting = !record_sidecar(path, NULL, 0);
    }
}

bool sidecars_is_due(const char *path)
{
    int64_t saved = __atomic_load_n(&last_save, __ATOMIC_RELAXED);
    if (!saved || coarse_now() - saved >= NEAR)
        return false;
    bool due = false;
    QUICK_GUARD(guard); /* for the lock; the caller may be inside the shim already */
    LOCKED(&lock);
    for (struct sidecar *entry = sidecars; entry < sidecars + COUNT_OF(sidecars); entry++)
        if (entry->followed && str_equal(entry->path, path))
            due = TAKE(entry->followed, saved) != saved;
    return due;
}

void sidecars_before_save(const struct place *place)
{
    LOCKED(&lock);
    for (struct sidecar *entry = sidecars; entry < sidecars + COUNT_OF(sidecars); entry++)
        if (entry->waiting && coarse_now() - entry->closed < NEAR)
            entry->waiting = !record_sidecar(entry->path, place->dir, EVENT_LEADS);
}

void sidecars_after_save(void)
{
    __atomic_store_n(&last_save, clock_steady(), __ATOMIC_RELAXED);
}

void sidecars_after_fork(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    memset(sidecars, 0, sizeof sidecars);
    last_save = 0;
}
