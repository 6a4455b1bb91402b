#include "preload/spool/spool_lookups.h"

#include "preload/guard.h"
#include "preload/spool/spool_waits.h"
#include "sys/file.h"
#include "sys/path.h"

static SHIM_THREAD_LOCAL struct lookup {
    struct spool spool;
    struct sight sight;
} * current;

void spool_lookup_end(void)
{
    if (!current || guard_in_vfork_child())
        return;
    bool inside = TAKE(guard_inside, true);
    AUTO_FREE struct lookup *lookup = TAKE(current, NULL);
    spool_close(&lookup->spool);
    sight_free(&lookup->sight);
    guard_inside = inside;
}

/* A symlink of any name may lead to a file that waits. */
static bool may_lead_elsewhere(int dir, const char *path)
{
    char first;
    const char *name = path_base(path);
    return (name_may_start_resume(name) || name_may_be_sidecar(name)) &&
           readlinkat(dir, path, &first, 1) > 0;
}

/* Leaves the spool locked, with its queue. */
static bool look_up(int dir, const char *path, bool follow)
{
    spool_lookup_end(); /* a signal handler or a longjmp may have come between */
    if (!(current = calloc(1, sizeof *current)))
        return false;
    return spool_open_locked(settings()->spool, false, &current->spool) == 0 &&
           view_find(&current->spool, dir, path, follow, &current->sight) == 0;
}

static char *path_found(const char *given)
{
    spool_keep_only_lock(&current->spool);
    return current->sight.diverted
               ? str_format("%s%s", current->sight.real, str_ends(given, "/") ? "/" : "")
               : NULL;
}

char *spool_lookup(int dir, const char *path, bool follow)
{
    QUICK_GUARD(guard);
    enum spool_glance glance = guard.entered && !place_is_of_the_system(path)
                                   ? spool_glance(settings()->spool, path)
                                   : SPOOL_EMPTY;
    if (glance == SPOOL_EMPTY ||
        (glance == SPOOL_BUSY && !(follow && may_lead_elsewhere(dir, path))))
        return NULL;
    char *found = look_up(dir, path, follow) ? path_found(path) : NULL;
    if (!found)
        spool_lookup_end();
    return found;
}

char *spool_lookup_folder(int dir, const char *path, struct listing_changes *changes)
{
    QUICK_GUARD(guard);
    if (!guard.entered || place_is_of_the_system(path) ||
        spool_glance(settings()->spool, path) == SPOOL_EMPTY)
        return NULL;
    bool listed =
        look_up(dir, path, true) && view_list(&current->spool, current->sight.path, changes) == 0;
    char *found = listed ? path_found(path) : NULL;
    if (!found)
        spool_lookup_end();
    return found;
}

const char *spool_lookup_real_path(void)
{
    return current ? current->sight.path : NULL;
}

void spool_lookup_make_real(int dir, const char *path)
{
    GUARD(guard);
    if (guard.entered)
        spool_waits_for_path(dir, path, true);
}
