#include "preload/spool/spool_names.h"

#include "preload/file_table.h"
#include "preload/folder_cache.h"
#include "preload/libc/wrapper.h"
#include "preload/other_files.h"
#include "preload/sidecars.h"
#include "preload/spool/going_direct.h"
#include "preload/spool/spool_places.h"
#include "preload/spool/spool_waits.h"
#include "preload/spool/spooled_files.h"
#include "spool/queuing.h"
#include "spool/spool_room.h"
#include "store/log/launcher.h"
#include "store/store.h"
#include "sys/nfs.h"
#include "sys/path.h"

/* The change is to be made on the real files, once they are as the program sees them. */
#define MUST_WAIT (NOT_OURS - 1)

struct change {
    struct spool spool;
    struct spooled_name name, to;
};

static void change_free(struct change *change)
{
    spool_close(&change->spool);
    spooled_name_free(&change->name);
    spooled_name_free(&change->to);
}

#define CHANGE(change) CLEANUP(change_free) struct change change = {.spool = SPOOL_CLOSED}

static bool may_matter(struct at name)
{
    return name.path && !place_is_of_the_system(name.path) &&
           (spool_glance(settings()->spool, name.path) == SPOOL_MAY_NAME ||
            place_classify(name.path) == NAME_CHECKPOINT ||
            !folder_cache_is_storeless(name.dir, name.path));
}

static int find(struct change *change, struct at name, int flags, struct spooled_name *found)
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

static bool waits(const struct spooled_name *name)
{
    return name->sight.touched || name->sight.diverted || name->below;
}

static bool is_of_checkpoint(const struct place *place)
{
    return place->allowed && place->has_store &&
           (place->folder >= FOLDER_NUMBER || place->protection != UNPROTECTED ||
            !*place->relative || name_marks_as_unfinished(path_base(place->path)));
}

static bool takes_turn(struct change *change, const struct spooled_name *name)
{
    return waits(name) || (is_of_checkpoint(&name->place) &&
                           spool_waits_is_behind(&change->spool, &name->place, false));
}

static int queue_change(struct change *change, struct spool_entry *entry, const char *target,
                        bool announced)
{
    const char *relative = path_below(entry->dir, spool_entry_target(entry));
    if (spool_room_await_turn(&change->spool, entry->dir) < 0 ||
        queuing_change(&change->spool, entry, target, announced && relative) < 0)
        return MUST_WAIT;
    spool_waits_wake_drainer(&change->spool);
    return 0;
}

/* If the drain fails, a call on a name that waits must fail too. */
static int conclude(int result, const struct change *change, struct at name)
{
    const struct place *place = change->to.place.allowed ? &change->to.place : &change->name.place;
    if (result != MUST_WAIT)
        return result;
    if (is_of_checkpoint(place) || is_of_checkpoint(&change->name.place))
        TRY(spool_waits_for_directory(place->dir));
    TRY(spool_waits_for_path(name.dir, name.path, false));
    return NOT_OURS;
}

/* A file that is open loses its name. Returns whether it had no turn yet, and so is gone. */
static bool unname_open_file(struct change *change, const struct spooled_name *name)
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

/* In a sticky folder, only the kernel can say who may remove a name. */
static bool may_remove(const struct spooled_name *name)
{
    return name->place.allowed && !file_table_stages(name->place.path) &&
           (name->stamp.uid == geteuid() || !name->in_sticky_folder);
}

static int unlink_name(struct change *change, struct at at)
{
    struct spooled_name *name = &change->name;
    TRY(find(change, at, 0, name));
    bool was_open = unname_open_file(change, name);
    if (was_open)
        TRY(find(change, at, 0, name));
    if (!name->stamp.mode && !waits(name) && spool_waits_for_other_hosts(&name->place, false))
        return NOT_OURS;
    if (!name->stamp.mode && (was_open || name->sight.touched))
        return was_open ? 0 : -ENOENT;
    if (!name->stamp.mode || !takes_turn(change, name))
        return name->sight.diverted ? MUST_WAIT : NOT_OURS;
    if (S_ISDIR(name->stamp.mode))
        return -EISDIR;
    if (!may_remove(name) || spooled_name_is_being_written(name))
        return MUST_WAIT;
    struct spool_entry entry = queuing_entry(SPOOL_DELETE, &name->place);
    return queue_change(change, &entry, NULL, name->place.has_store);
}

int spool_names_unlink(struct at name)
{
    CHANGE(change);
    return may_matter(name) ? conclude(unlink_name(&change, name), &change, name) : NOT_OURS;
}

/* 1 or 0. Our own files do not count. */
static int is_empty(struct spool *spool, const char *path)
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

static int remove_folder(struct change *change, struct at at)
{
    struct spooled_name *name = &change->name;
    TRY(find(change, at, PLACE_FOLDER, name));
    if (!waits(name))
        return NOT_OURS;
    if (!S_ISDIR(name->stamp.mode))
        return name->stamp.mode ? -ENOTDIR : -ENOENT;
    int empty = is_empty(&change->spool, name->sight.path);
    if (!empty)
        return -ENOTEMPTY;
    /* Other ranks would announce their next saves in a store that is about to go. */
    if (empty < 0 || !may_remove(name) ||
        (store_exists(name->sight.path) && launcher_has_other_ranks()))
        return MUST_WAIT;
    struct spool_entry entry = queuing_entry(SPOOL_RMDIR, &name->place);
    return queue_change(change, &entry, NULL, name->place.has_store);
}

int spool_names_rmdir(struct at name)
{
    CHANGE(change);
    return name.path && spool_glance(settings()->spool, name.path) != SPOOL_EMPTY
               ? conclude(remove_folder(&change, name), &change, name)
               : NOT_OURS;
}

/* A folder is always real, since programs hold it open and rename in it by ways of their own. */
int spool_names_mkdir(struct at name)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    AUTO_SIGHT struct sight sight = {0};
    if (!name.path || spool_glance(settings()->spool, name.path) != SPOOL_MAY_NAME ||
        spool_open_locked(settings()->spool, false, &spool) < 0 ||
        view_find(&spool, name.dir, name.path, false, &sight) < 0 ||
        !(sight.touched || sight.diverted))
        return NOT_OURS;
    if (file_exists_at(AT_FDCWD, sight.real))
        return -EEXIST;
    spool_unlock(&spool);
    TRY(spool_waits_for_path(name.dir, name.path, false));
    return NOT_OURS;
}

static int make_symlink(struct change *change, const char *target, struct at at)
{
    struct spooled_name *name = &change->name;
    TRY(find(change, at, 0, name));
    if (name->stamp.mode || file_table_stages(name->sight.path))
        return waits(name) ? -EEXIST : NOT_OURS;
    /* It may be made under a passing name, and then be renamed. */
    if (!waits(name) && !(name->place.allowed && name->place.has_store &&
                          spool_waits_is_behind(&change->spool, &name->place, false)))
        return NOT_OURS;
    if (!name->place.allowed || !*target)
        return MUST_WAIT;
    struct spool_entry entry = queuing_entry(SPOOL_SYMLINK, &name->place);
    return queue_change(change, &entry, target, name->place.has_store);
}

int spool_names_symlink(const char *target, struct at name)
{
    CHANGE(change);
    return target && may_matter(name) ? conclude(make_symlink(&change, target, name), &change, name)
                                      : NOT_OURS;
}

static void open_file_goes_direct(const struct spooled_name *name)
{
    AUTO_OPEN_FILE struct open_file *file =
        spooled_name_is_open(name) ? spooled_file_find(name->sight.id) : NULL;
    if (file)
        going_direct(file, -1);
}

int spool_names_link(struct at from, struct at to)
{
    CHANGE(change);
    if (!from.path || !to.path || spool_glance(settings()->spool, "") == SPOOL_EMPTY)
        return NOT_OURS;
    if (*from.path && find(&change, from, 0, &change.name) == 0)
        open_file_goes_direct(&change.name);
    TRY(spool_waits_for_path(from.dir, from.path, true));
    TRY(spool_waits_for_path(to.dir, to.path, false));
    return NOT_OURS;
}

/* Whoever has it open, the rename says that the file is done. */
static int queue_open_source(struct change *change, struct at from)
{
    AUTO_ARENA struct arena texts = {0};
    struct spool_entry entry;
    struct spooled_name *name = &change->name;
    struct open_file *file = spooled_file_find(name->sight.id);
    if (file) {
        open_file_note_streams(file);
        spooled_file_queue_now(file);
        file_table_release(&file);
    } else if (spool_fetch(&change->spool, name->sight.id, &entry, &texts) == 0) {
        AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, name->sight.real, NULL);
        TRY(fd < 0 ? fd : queuing_file(&change->spool, &entry, fd, false));
    }
    return find(change, from, 0, name);
}

/* Open with the lock held, since the drainer may move it at any moment. */
static int open_source(struct change *change)
{
    AUTO_SIGHT struct sight sight = {0};
    SPOOL_LOCKED(&change->spool, false);
    TRY(view_locate(&change->spool, change->name.sight.path, &sight));
    return file_open_regular(AT_FDCWD, sight.real, NULL);
}

static unsigned flags_for_target(const struct place *to, int fd)
{
    bool of_set = to->has_store && place_may_be_sidecar(to) &&
                  (sidecars_follow_a_save() || sidecars_is_due(to->path)) &&
                  (uint64_t)lseek(fd, 0, SEEK_END) <= SIDECAR_SIZE_MAX;
    if (!place_covers(to, fd) && !of_set)
        return to->name == NAME_TEMP || to->folder == FOLDER_TEMP ? SPOOLED_TEMP : 0;
    return SPOOLED_RECORDED | (to->name == NAME_CHECKPOINT ? 0 : SPOOLED_MINOR);
}

/* Descriptors that this process has of the file go on under its new name. */
static void follow_open_file(struct change *change)
{
    AUTO_OPEN_FILE struct open_file *file = spooled_file_find_queued(change->name.sight.path);
    if (!file)
        return;
    place_free(&file->save.place);
    file->save.place = TAKE(change->to.place, (struct place){0});
}

static int rename_file(struct change *change)
{
    struct spooled_name *from = &change->name, *to = &change->to;
    struct spool_entry entry = queuing_entry(SPOOL_RENAME, &to->place);
    AUTO_CLOSE int fd = S_ISREG(from->stamp.mode) ? open_source(change) : -1;
    if (S_ISDIR(to->stamp.mode) || spooled_name_is_being_written(from) ||
        spooled_name_is_being_written(to) || (fd < 0 && !S_ISLNK(from->stamp.mode)))
        return MUST_WAIT;
    if (fd >= 0) {
        if (from->stamp.size >= LOOKS_SIZE_MIN)
            other_files_renaming(from->sight.real, &to->place);
        entry.flags = flags_for_target(&to->place, fd);
        if ((entry.flags & SPOOLED_RECORDED) && to->stamp.mode &&
            queuing_objection(&change->spool, fd, to->place.path))
            return MUST_WAIT;
        if (settings()->spool_synced && file_sync(fd) < 0)
            return MUST_WAIT;
    }
    if (spool_entry_is_major(&entry))
        sidecars_before_save(&to->place);
    entry.path = from->sight.path;
    entry.to = to->place.path;
    entry.after = from->stamp;
    entry.before = to->stamp;
    TRY(queue_change(change, &entry, NULL, to->place.has_store || spool_entry_is_major(&entry)));
    if (spool_entry_is_major(&entry)) {
        open_file_note_size(from->stamp.size);
        sidecars_after_save();
    }
    unname_open_file(change, to);
    follow_open_file(change);
    return 0;
}

/* Their owners find that they have moved, and go direct. */
static int move_open_entries(struct spool *spool, const char *from, const char *to)
{
    SPOOL_LOCKED(spool, true);
    for (size_t i = 0; i < spool->queue->entries.count;) {
        struct spool_entry entry = spool->queue->entries.items[i++];
        const char *below = entry.turn ? NULL : path_below(from, entry.path);
        AUTO_FREE char *moved = below ? path_join(to, below) : NULL;
        if (!below)
            continue;
        entry.path = moved;
        entry.log = NULL;
        TRY(moved ? queue_put(spool->queue, spool->root, &entry) : -ENOMEM);
        i = 0;
    }
    return 0;
}

static int rename_folder(struct change *change)
{
    struct spooled_name *from = &change->name, *to = &change->to;
    bool step = to->place.folder >= FOLDER_NUMBER;
    /* Other ranks could not tell that a name which is used again still stands for the last folder.
     */
    bool may_return = !strpbrk(path_base(from->sight.path), "0123456789");
    if (to->stamp.mode || from->place.folder == FOLDER_PLAIN ||
        path_below(from->sight.path, to->sight.path) || (may_return && launcher_has_other_ranks()))
        return MUST_WAIT;
    struct spool_entry entry = queuing_entry(SPOOL_RENAME, step ? &to->place : &from->place);
    entry.flags = step ? SPOOLED_STEP : 0;
    entry.path = from->sight.path;
    entry.to = to->sight.path;
    entry.after = from->stamp;
    TRY(queue_change(change, &entry, NULL,
                     store_exists(entry.dir) || to->place.folder == FOLDER_CHECKPOINT));
    sidecars_after_save();
    folder_cache_forget();
    return 0;
}

static int rename_name(struct change *change, struct at from, struct at to, unsigned flags)
{
    struct spooled_name *source = &change->name, *target = &change->to;
    TRY(find(change, from, str_ends(from.path, "/") ? PLACE_FOLDER : 0, source));
    bool folder = S_ISDIR(source->stamp.mode);
    if (folder)
        TRY(find(change, from, PLACE_FOLDER, source));
    if (!source->stamp.mode && source->sight.touched)
        return -ENOENT;
    TRY(find(change, to, folder ? PLACE_FOLDER : 0, target));
    if (!flags && source->sight.touched && str_equal(source->sight.path, target->sight.path))
        return 0;
    if (spooled_name_is_open(source))
        TRY(queue_open_source(change, from));
    if (folder && S_ISDIR(target->stamp.mode) && !flags &&
        !str_equal(source->sight.path, target->sight.path) &&
        !is_empty(&change->spool, target->sight.path))
        return -ENOTEMPTY;
    if (!source->stamp.mode)
        spool_waits_for_other_hosts(&source->place, false);
    if (source->device && target->device && source->device != target->device)
        return -EXDEV;
    if (!takes_turn(change, source) && !takes_turn(change, target))
        return NOT_OURS;
    if (flags == RENAME_FLAG_NOREPLACE && target->stamp.mode)
        return -EEXIST;
    open_file_goes_direct(target);
    if ((flags & ~RENAME_FLAG_NOREPLACE) || !source->stamp.mode || !may_remove(source) ||
        !target->place.allowed || (target->stamp.mode && !may_remove(target)) ||
        file_table_stages(target->place.path) || str_equal(source->sight.path, target->sight.path))
        return MUST_WAIT;
    return folder ? rename_folder(change) : rename_file(change);
}

int spool_names_rename(struct at from, struct at to, unsigned flags)
{
    CHANGE(change);
    if (!from.path || !to.path ||
        !(may_matter(from) || may_matter(to) || spool_glance(settings()->spool, "") != SPOOL_EMPTY))
        return NOT_OURS;
    int result = rename_name(&change, from, to, flags);
    if (result == MUST_WAIT) {
        spooled_file_make_real(change.name.sight.path);
        spool_waits_for_other_hosts(&change.name.place, true);
        TRY(spool_waits_for_path(from.dir, from.path, false));
    }
    result = conclude(result, &change, to);
    bool will_work = result == NOT_OURS && change.to.device &&
                     (!change.to.stamp.mode || (S_ISDIR(change.to.stamp.mode) && !flags));
    if ((result == 0 || will_work) && S_ISDIR(change.name.stamp.mode) &&
        !path_within(change.name.sight.path, change.to.sight.path))
        move_open_entries(&change.spool, change.name.sight.path, change.to.sight.path);
    return result;
}
