#include "preload/spool/spool_places.h"

#include "preload/close_handler.h"
#include "preload/new_places.h"
#include "preload/spool/spool_waits.h"
#include "preload/subcommands.h"
#include "store/fresh_names.h"
#include "store/log/writer_log.h"
#include "sys/path.h"

void spooled_name_free(struct spooled_name *name)
{
    sight_free(&name->sight);
    place_free(&name->place);
    *name = (struct spooled_name){0};
}

/* Its folder is a step that does not have its name yet, so no rule can be asked about that. */
static int place_in_coming_step(const struct spool_entry *rename, int flags,
                                struct spooled_name *name)
{
    struct place *place = &name->place;
    if (!(place->path = strdup(name->sight.path)) || !(place->dir = strdup(rename->dir)))
        return -ENOMEM;
    place->relative = path_below(place->dir, place->path);
    place->allowed = place->relative;
    place->has_store = store_exists(place->dir);
    place->folder = FOLDER_STEP;
    place->name = flags & PLACE_FOLDER ? NAME_IGNORED : place_classify(place->path);
    place->protection = place->name <= NAME_TEMP        ? UNPROTECTED
                        : str_ends(place->path, ".txt") ? IF_NEAR_A_SAVE
                                                        : PROTECTED;
    return 0;
}

/* With the lock held. A folder that a rename is yet to bring has no real place. */
static int find_place(const struct spool *spool, const struct sight *folder, int flags,
                      struct spooled_name *name)
{
    const struct sight *moved = (flags & PLACE_FOLDER) ? &name->sight : folder;
    struct stat status;
    if (stat(folder->real, &status) < 0 ||
        faccessat(AT_FDCWD, folder->real, W_OK | X_OK, AT_EACCESS) < 0)
        return error_is_trouble(-errno) ? -errno : 0;
    if (!S_ISDIR(status.st_mode) || !path_is_plain(name->sight.path + 1))
        return 0;
    name->device = status.st_dev;
    name->in_sticky_folder = status.st_mode & S_ISVTX;
    moved = moved->kind == SIGHT_MOVED ? moved : folder;
    if (moved->kind != SIGHT_MOVED)
        return place_find(AT_FDCWD, name->sight.path, flags & PLACE_FOLDER, &name->place);
    return moved->flags & SPOOLED_STEP
               ? place_in_coming_step(queue_find(spool->queue, moved->id), flags, name)
               : 0;
}

static int look(struct spool *spool, int dir, const char *path, int flags,
                struct spooled_name *name)
{
    AUTO_SIGHT struct sight folder = {0};
    spooled_name_free(name);
    SPOOL_LOCKED(spool, false);
    TRY(view_find(spool, dir, path, flags & PLACE_FOLLOW, &name->sight));
    AUTO_FREE char *above = path_folder(name->sight.path);
    TRY(above ? view_locate(spool, above, &folder) : -ENOMEM);
    TRY(stamp_at(AT_FDCWD, name->sight.real, &name->stamp));
    name->below = view_touches(spool, name->sight.path);
    return find_place(spool, &folder, flags, name);
}

static int find_name(struct spool *spool, int dir, const char *path, int flags,
                     struct spooled_name *name)
{
    struct place *place = &name->place;
    TRY(look(spool, dir, path, flags, name));
    if (!place->allowed)
        return 0;
    bool protected = place->protection == PROTECTED, again = !writer_log_exists_in(place->dir);
    if (protected)
        fresh_names_find_store(place);
    again &= place->has_store || name->sight.touched;
    subcommands_recover(place);
    if (protected)
        fresh_names_before_write(place, true);
    again |= !name->stamp.mode && new_place_has_moved(place, flags & PLACE_FOLDER);
    return again ? look(spool, dir, path, flags, name) : 0;
}

int spooled_name_find(struct spool *spool, int dir, const char *path, int flags,
                      struct spooled_name *name)
{
    int result = find_name(spool, dir, path, flags, name);
    if (error_is_trouble(result)) /* the change goes direct, and may concern any directory */
        spool_waits_for_directory("");
    return result;
}

bool spooled_name_is_being_written(const struct spooled_name *name)
{
    if (!name->stamp.mode || name->sight.kind == SIGHT_SPOOLED)
        return false;
    close_handler_before_replacing(name->sight.path);
    return file_table_find_writer(name->device, name->stamp.inode) >= 0;
}
