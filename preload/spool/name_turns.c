#include "preload/spool/name_turns.h"

#include "preload/file_table.h"
#include "preload/folder_cache.h"
#include "preload/spool/going_direct.h"
#include "preload/spool/lost_changes.h"
#include "preload/spool/spool_waits.h"
#include "preload/spool/spooled_files.h"
#include "spool/queuing.h"
#include "spool/spool_room.h"
#include "sys/file.h"
#include "sys/nfs.h"
#include "sys/path.h"

void name_turn_free(struct name_turn *change)
{
    spool_close(&change->spool);
    spooled_name_free(&change->name);
    spooled_name_free(&change->to);
}

bool name_turn_may_matter(struct at name)
{
    return name.path && !place_is_of_the_system(name.path) &&
           (spool_glance(settings()->spool, name.path) == SPOOL_MAY_NAME ||
            place_classify(name.path) == NAME_CHECKPOINT ||
            !folder_cache_is_storeless(name.dir, name.path));
}

int name_turn_find(struct name_turn *change, struct at name, int flags, struct spooled_name *found)
{
    const char *base = path_base(name.path);
    if (change->spool.root < 0 && !spool_waits_open(&change->spool))
        return NOT_OURS;
    if ((*base && !path_is_plain(base)) || (!*base && !(flags & PLACE_FOLDER)) ||
        spooled_name_find(&change->spool, name.dir, name.path, flags, found) < 0)
        return MUST_WAIT;
    if (!flags && !found->sight.diverted)
        folder_cache_note_storeless(name.dir, name.path, &found->place);
    return 0;
}

bool name_turn_is_awaited(const struct spooled_name *name)
{
    return name->sight.touched || name->sight.diverted || name->below;
}

static bool is_of_checkpoint(const struct place *place)
{
    return place->allowed && place->has_store &&
           (place->folder >= FOLDER_NUMBER || place->protection != UNPROTECTED ||
            !*place->relative || name_marks_as_unfinished(path_base(place->path)));
}

bool name_turn_is_needed(struct name_turn *change, const struct spooled_name *name)
{
    return name_turn_is_awaited(name) ||
           (is_of_checkpoint(&name->place) &&
            spool_waits_is_behind(&change->spool, &name->place, false));
}

int name_turn_take(struct name_turn *change, struct spool_entry *entry, const char *target,
                   bool announced)
{
    const char *relative = path_below(entry->dir, spool_entry_target(entry));
    if (spool_room_await_turn(&change->spool, entry->dir) < 0 ||
        queuing_change(&change->spool, entry, target, announced && relative) < 0)
        return MUST_WAIT;
    bool removes = entry->kind == SPOOL_DELETE || entry->kind == SPOOL_RMDIR;
    lost_changes_note(entry, removes ? &change->name.stamp : NULL);
    spool_waits_wake_drainer(&change->spool);
    return 0;
}

int name_turn_conclude(int result, const struct name_turn *change, struct at name)
{
    const struct place *place = change->to.place.allowed ? &change->to.place : &change->name.place;
    if (result != MUST_WAIT)
        return result;
    if (is_of_checkpoint(place) || is_of_checkpoint(&change->name.place))
        TRY(spool_waits_for_directory(place->dir));
    TRY(spool_waits_for_path(name.dir, name.path, false));
    return NOT_OURS;
}

bool name_turn_unname_open_file(struct name_turn *change, const struct spooled_name *name)
{
    AUTO_ARENA struct arena texts = {0};
    struct spool_entry entry;
    bool open = spooled_name_is_open(name);
    AUTO_OPEN_FILE struct open_file *file =
        open ? spooled_file_find(name->sight.id) : spooled_file_find_queued(name->sight.path);
    if (file)
        spooled_file_give_up(file, 0);
    else if (open && spool_fetch(&change->spool, name->sight.id, &entry, &texts) == 0)
        spool_drop(&change->spool, &entry);
    return open;
}

bool name_turn_may_remove(const struct spooled_name *name)
{
    return name->place.allowed && !file_table_stages(name->place.path) &&
           (name->stamp.uid == geteuid() || !name->in_sticky_folder);
}

int name_turn_folder_is_empty(struct spool *spool, const char *path)
{
    CLEANUP(listing_changes_free) struct listing_changes changes = {0};
    AUTO_SIGHT struct sight sight = {0};
    AUTO_STRINGS strings names = {0};
    SPOOL_LOCKED(spool, false);
    TRY(view_locate(spool, path, &sight));
    TRY(view_list(spool, path, &changes));
    TRY(dir_list_at(AT_FDCWD, sight.real, &names));
    VEC_EACH (name, &names)
        if (!listing_changes_hide(&changes, *name) && !name_is_ours(*name) &&
            !nfs_name_is_of_deleted_file(*name))
            return false;
    VEC_EACH (entry, &spool->queue->entries)
        if (!entry->turn && path_below(path, entry->path))
            return false;
    return !changes.added.count;
}

void name_turn_send_direct(const struct spooled_name *name)
{
    AUTO_OPEN_FILE struct open_file *file =
        spooled_name_is_open(name) ? spooled_file_find(name->sight.id) : NULL;
    if (file)
        going_direct(file, -1);
}
