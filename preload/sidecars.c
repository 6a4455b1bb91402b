#include "preload/sidecars.h"

#include "preload/guard.h"
#include "save/early_pointers.h"
#include "save/name_changes.h"
#include "store/log/writer_log.h"
#include "store/word_lists.h"
#include "sys/clock.h"
#include "sys/locked.h"
#include "sys/path.h"

#define NEAR (5 * SECOND)
#define BARE_SIZE_MAX (4 * KIB) /* for a name without an extension */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t last_save;
/* A text that was open through this many saves is a log, however short the run. */
static int64_t latest_saves[3];
static unsigned save_count;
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
    *oldest = (struct sidecar){.path = strdup(path), .closed = coarse_now()};
    return oldest->path ? oldest : NULL;
}

void sidecars_note_close(const char *path, int64_t opened)
{
    unsigned oldest = __atomic_load_n(&save_count, __ATOMIC_RELAXED) % COUNT_OF(latest_saves);
    if (coarse_now() - opened > NEAR ||
        __atomic_load_n(&latest_saves[oldest], __ATOMIC_RELAXED) > opened)
        return;
    LOCKED(&lock);
    struct sidecar *entry = entry_for(path);
    int64_t saved = __atomic_load_n(&last_save, __ATOMIC_RELAXED);
    if (entry) {
        entry->closed = coarse_now();
        entry->waiting = true;
        /* Once a checkpoint: a file of metrics may be rewritten at every step. */
        if (sidecars_follow_a_save() && TAKE(entry->followed, saved) != saved)
            entry->waiting = !record_sidecar(path, NULL, 0);
    }
}

bool sidecars_follow_a_save(void)
{
    int64_t saved = __atomic_load_n(&last_save, __ATOMIC_RELAXED);
    return saved && coarse_now() - saved < NEAR;
}

/* last_checkpoint, latest.txt. It may come long after its checkpoint, behind an upload. */
static bool is_named_as_pointer(const char *name)
{
    const char *rest = name + strcspn(name, "_-.");
    return word_among("last latest best current", name, rest - name) &&
           (*rest != '_' && *rest != '-' ? (*name | 0x20) == 'l'
                                         : text_mentions(rest, "checkpoint ckpt model step iter"));
}

bool sidecars_is_due(const char *path)
{
    int64_t saved = __atomic_load_n(&last_save, __ATOMIC_RELAXED);
    bool pointer = saved && is_named_as_pointer(path_base(path));
    if (!pointer && !sidecars_follow_a_save())
        return false;
    bool due = false;
    QUICK_GUARD(guard); /* for the lock; the caller may be inside the shim already */
    LOCKED(&lock);
    if (pointer)
        entry_for(path);
    for (struct sidecar *entry = sidecars; entry < sidecars + COUNT_OF(sidecars); entry++)
        if ((entry->followed || pointer) && entry->path && str_equal(entry->path, path))
            due = TAKE(entry->followed, saved) != saved;
    return due;
}

bool sidecars_is_old_pointer(const struct place *place, const char *path)
{
    if (!sidecars_follow_a_save() || !writer_log_exists_in(place->dir) ||
        !file_reads_as_pointer(place->path))
        return false;
    LOCKED(&lock);
    struct sidecar *entry = entry_for(path);
    int64_t saved = __atomic_load_n(&last_save, __ATOMIC_RELAXED);
    return entry && TAKE(entry->followed, saved) != saved;
}

void sidecars_before_save(const struct place *place)
{
    LOCKED(&lock);
    for (struct sidecar *entry = sidecars; entry < sidecars + COUNT_OF(sidecars); entry++)
        if (entry->waiting && coarse_now() - entry->closed < NEAR)
            entry->waiting = !record_sidecar(entry->path, place->dir, EVENT_LEADS);
}

void sidecars_forget(const char *name)
{
    LOCKED(&lock);
    for (struct sidecar *entry = sidecars; entry < sidecars + COUNT_OF(sidecars); entry++)
        if (entry->waiting && (!name || str_equal(path_base(entry->path), name)))
            entry->waiting = false;
}

void sidecars_after_save(void)
{
    int64_t now = clock_steady();
    unsigned slot = __atomic_fetch_add(&save_count, 1, __ATOMIC_RELAXED) % COUNT_OF(latest_saves);
    __atomic_store_n(&latest_saves[slot], coarse_now(), __ATOMIC_RELAXED);
    __atomic_store_n(&last_save, now, __ATOMIC_RELAXED);
}

void sidecars_after_fork(void)
{
    lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    memset(sidecars, 0, sizeof sidecars);
    last_save = 0;
}
