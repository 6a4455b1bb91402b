#include "preload/spool/spool_lookups.h"

#include "preload/guard.h"
#include "preload/spool/lost_spool.h"
#include "preload/spool/spool_waits.h"
#include "spool/owners.h"
#include "spool/unseen_renames.h"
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
    int result = spool_open_locked(settings()->spool, false, &current->spool);
    while (result == 0 &&
           (result = view_find(&current->spool, dir, path, follow, &current->sight)) == 0 &&
           unseen_renames_await(&current->spool, false, current->sight.path) > 0)
        sight_free(&current->sight);
    if (result == -ELOOP) { /* which the kernel will say once the symlinks are real */
        spool_unlock(&current->spool);
        spool_waits_for_path(dir, path, follow);
    }
    if (spool_error_is_failure(result) && owner_is_named()) { /* its own files are not seen */
        spool_unlock(&current->spool);
        lost_spool_has_failed();
    }
    return result == 0 && current->spool.locked;
}

/* With `held`, a real file's path is given too, so that no placeholder comes there meanwhile. */
static char *path_found(const char *given, bool held)
{
    spool_keep_only_lock(&current->spool);
    if (!current->sight.diverted)
        return held ? strdup(given) : NULL;
    return str_format("%s%s", current->sight.real, str_ends(given, "/") ? "/" : "");
}

char *spool_lookup(int dir, const char *path, bool follow)
{
    QUICK_GUARD(guard);
    if (!guard.entered || place_is_of_the_system(path))
        return NULL;
    bool held = str_ends(path, ".safetensors");
    enum spool_glance glance = held ? SPOOL_MAY_NAME : spool_glance(settings()->spool, path);
    if (glance == SPOOL_EMPTY ||
        (glance == SPOOL_BUSY && !(follow && may_lead_elsewhere(dir, path))))
        return NULL;
    char *found = look_up(dir, path, follow) ? path_found(path, held) : NULL;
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
    char *found = listed ? path_found(path, false) : NULL;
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
