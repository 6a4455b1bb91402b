#include "preload/copy_handler.h"

#include "preload/guard.h"
#include "preload/subcommands.h"
#include "save/copying_tools.h"
#include "store/carried_history.h"
#include "store/space/history_index.h"
#include "store/stamp.h"
#include "store/store.h"
#include "sys/notice.h"
#include "sys/path.h"

#define SEARCH_DEPTH 8

bool copy_handler_in_cp;
static SHIM_THREAD_LOCAL char *looked_at;
static SHIM_THREAD_LOCAL bool listing_for_copy;

void copy_handler_start(void)
{
    copy_handler_in_cp = str_equal(program_invocation_short_name, "cp");
}

void copy_handler_looked_at(int dir, const char *path)
{
    GUARD(guard);
    if (!guard.entered)
        return;
    AUTO_FREE char *base = NULL;
    free(TAKE(looked_at, NULL));
    if (dir == AT_FDCWD || *path == '/')
        looked_at = strdup(path);
    else if (path_of_fd(dir, &base) == 0)
        looked_at = path_join(base, path);
}

static bool has_own(const char *folder, const char *name)
{
    AUTO_FREE char *path = path_join(folder, name);
    return path && file_exists_at(AT_FDCWD, path);
}

void copy_handler_will_list(int dir, const char *path)
{
    GUARD(guard);
    AUTO_CLOSE int folder = guard.entered ? file_open_at(dir, path, O_PATH | O_DIRECTORY, 0) : -1;
    AUTO_FREE char *source = NULL;
    AUTO_FREE char *target = folder >= 0 && looked_at ? realpath(looked_at, NULL) : NULL;
    listing_for_copy = false;
    if (!target || path_of_fd(folder, &source) < 0 || str_equal(source, target))
        return;
    bool has_store = has_own(source, STORE_NAME);
    /* Two ledgers in one folder would be neither. */
    if (has_store && has_own(target, STORE_NAME)) {
        notice(NOTICE_WARNING, "'%s' keeps its own history: that of '%s' is not copied over it",
               target, source);
        return;
    }
    listing_for_copy = !has_own(target, REMOVED_NAME) || has_store;
    if (!has_store || strstr(source, "/" STORE_NAME))
        return;
    subcommands_bring_to_rest(source);
    carried_note_copy(target);
}

/* Readies each store below the folder, and returns whether there is any. */
static bool ready_stores(const char *folder, int depth)
{
    AUTO_STRINGS strings names = {0};
    bool found = false;
    dir_list_at(AT_FDCWD, folder, &names);
    VEC_EACH (name, &names) {
        AUTO_FREE char *path = path_join(folder, *name);
        struct stamp stamp;
        if (str_equal(*name, STORE_NAME))
            subcommands_bring_to_rest(folder);
        if (name_is_ours(*name))
            found |= str_equal(*name, STORE_NAME) || str_equal(*name, REMOVED_NAME);
        else if (path && depth < SEARCH_DEPTH && stamp_at(AT_FDCWD, path, &stamp) == 0 &&
                 S_ISDIR(stamp.mode))
            found |= ready_stores(path, depth + 1);
    }
    return found;
}

void copy_handler_rename_crossed(const struct place *from, const struct place *to)
{
    if (ready_stores(from->path, 0))
        carried_note_move(from->path, to->path);
}

void copy_handler_made(const struct place *place)
{
    if (str_equal(path_base(place->path), STORE_NAME)) {
        AUTO_FREE char *dir = path_folder(place->path);
        if (dir && !strstr(dir, "/" STORE_NAME))
            history_index_add(dir);
    } else if (place->allowed && !*place->relative && copying_program_is_tool() &&
               !store_exists(place->path)) {
        carried_note_copy(place->path);
    }
}

bool copy_handler_shows(int folder, const char *name)
{
    AUTO_FREE char *path = NULL;
    if (!str_equal(name, STORE_NAME) && !str_equal(name, REMOVED_NAME))
        return false;
    return copy_handler_in_cp
               ? listing_for_copy
               : carried_any() && path_of_fd(folder, &path) == 0 && carried_must_move(path, name);
}
