#include "preload/spool/spool_renames.h"

#include "preload/file_table.h"
#include "preload/folder_cache.h"
#include "preload/other_files.h"
#include "preload/sidecars.h"
#include "preload/spool/name_turns.h"
#include "preload/spool/spool_waits.h"
#include "preload/spool/spooled_files.h"
#include "spool/queuing.h"
#include "store/log/launcher.h"
#include "store/store.h"
#include "sys/path.h"

/* Whoever has it open, the rename says that the file is done. */
static int queue_open_source(struct name_turn *change, struct at from)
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
    return name_turn_find(change, from, 0, name);
}

/* Open with the lock held, since the drainer may move it at any moment. */
static int open_source(struct name_turn *change)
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
static void follow_open_file(struct name_turn *change)
{
    AUTO_OPEN_FILE struct open_file *file = spooled_file_find_queued(change->name.sight.path);
    if (!file)
        return;
    place_free(&file->save.place);
    file->save.place = TAKE(change->to.place, (struct place){0});
}

static int rename_file(struct name_turn *change)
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
    TRY(name_turn_take(change, &entry, NULL, to->place.has_store || spool_entry_is_major(&entry)));
    if (spool_entry_is_major(&entry)) {
        open_file_note_size(from->stamp.size);
        sidecars_after_save();
    }
    name_turn_unname_open_file(change, to);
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

static int rename_folder(struct name_turn *change)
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
    TRY(name_turn_take(change, &entry, NULL,
                       store_exists(entry.dir) || to->place.folder == FOLDER_CHECKPOINT));
    sidecars_after_save();
    folder_cache_forget();
    return 0;
}

static int rename_name(struct name_turn *change, struct at from, struct at to, unsigned flags)
{
    struct spooled_name *source = &change->name, *target = &change->to;
    TRY(name_turn_find(change, from, str_ends(from.path, "/") ? PLACE_FOLDER : 0, source));
    bool folder = S_ISDIR(source->stamp.mode);
    if (folder)
        TRY(name_turn_find(change, from, PLACE_FOLDER, source));
    if (!source->stamp.mode && source->sight.touched)
        return -ENOENT;
    TRY(name_turn_find(change, to, folder ? PLACE_FOLDER : 0, target));
    if (!flags && source->sight.touched && str_equal(source->sight.path, target->sight.path))
        return 0;
    if (spooled_name_is_open(source))
        TRY(queue_open_source(change, from));
    if (folder && S_ISDIR(target->stamp.mode) && !flags &&
        !str_equal(source->sight.path, target->sight.path) &&
        !name_turn_folder_is_empty(&change->spool, target->sight.path))
        return -ENOTEMPTY;
    if (!source->stamp.mode)
        spool_waits_for_other_hosts(&source->place, false);
    if (source->device && target->device && source->device != target->device)
        return -EXDEV;
    if (!name_turn_is_needed(change, source) && !name_turn_is_needed(change, target))
        return NOT_OURS;
    if (flags == RENAME_FLAG_NOREPLACE && target->stamp.mode)
        return -EEXIST;
    name_turn_send_direct(target);
    if ((flags & ~RENAME_FLAG_NOREPLACE) || !source->stamp.mode || !name_turn_may_remove(source) ||
        !target->place.allowed || (target->stamp.mode && !name_turn_may_remove(target)) ||
        file_table_stages(target->place.path) || str_equal(source->sight.path, target->sight.path))
        return MUST_WAIT;
    return folder ? rename_folder(change) : rename_file(change);
}

int spool_renames_rename(struct at from, struct at to, unsigned flags)
{
    NAME_TURN(change);
    if (!from.path || !to.path ||
        !(name_turn_may_matter(from) || name_turn_may_matter(to) ||
          spool_glance(settings()->spool, "") != SPOOL_EMPTY))
        return NOT_OURS;
    int result = rename_name(&change, from, to, flags);
    if (result == MUST_WAIT) {
        spooled_file_make_real(change.name.sight.path);
        spool_waits_for_other_hosts(&change.name.place, true);
        TRY(spool_waits_for_path(from.dir, from.path, false));
    }
    result = name_turn_conclude(result, &change, to);
    bool will_work = result == NOT_OURS && change.to.device &&
                     (!change.to.stamp.mode || (S_ISDIR(change.to.stamp.mode) && !flags));
    if ((result == 0 || will_work) && S_ISDIR(change.name.stamp.mode) &&
        !path_within(change.name.sight.path, change.to.sight.path))
        move_open_entries(&change.spool, change.name.sight.path, change.to.sight.path);
    return result;
}
