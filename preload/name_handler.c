#include "preload/name_handler.h"

#include "preload/close_handler.h"
#include "preload/copy_handler.h"
#include "preload/file_table.h"
#include "preload/folder_cache.h"
#include "preload/guard.h"
#include "preload/lookup_handler.h"
#include "preload/new_places.h"
#include "preload/other_files.h"
#include "preload/sidecars.h"
#include "preload/subcommands.h"
#include "save/folder_rename.h"
#include "save/name_changes.h"
#include "store/fresh_names.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/path.h"

/* A folder's name may end in slashes. */
static int find_place(struct at name, int flags, struct place *place)
{
    size_t length = name.path ? strlen(name.path) : 0;
    while ((flags & PLACE_FOLDER) && length > 1 && name.path[length - 1] == '/')
        length--;
    AUTO_FREE char *path = length ? strndup(name.path, length) : NULL;
    if (!length || (path && !path_is_plain(path_base(path))))
        return -EINVAL;
    int result = path ? place_find(name.dir, path, flags, place) : -ENOMEM;
    place_warn_unseen(name.path, result);
    TRY(result);
    if (place->protection == PROTECTED)
        fresh_names_find_store(place);
    subcommands_recover(place);
    if (place->protection == PROTECTED)
        fresh_names_before_write(place, true);
    return 0;
}

/* For a name that the program is about to make. */
static int find_new_place(struct at name, int flags, struct place *place)
{
    TRY(find_place(name, flags, place));
    return new_place_has_moved(place, flags & PLACE_FOLDER) ? find_place(name, flags, place) : 0;
}

/* Cancels the staged saves of a path, or gives it to the latest. Returns whether there were any. */
static bool end_staging(const struct place *place, bool give_name)
{
    for (bool any = false;; any = true) {
        AUTO_OPEN_FILE struct open_file *file = file_table_get_staged(place->path);
        if (!file)
            return any;
        /* Only the latest has the name; it has overtaken the others. */
        if (open_file_still_staged(file) && (!give_name || any || open_file_give_name(file) < 0))
            open_file_cancel(file);
    }
}

int name_handler_unlink(struct at name, struct program_call call)
{
    if (!name.path || !place_may_matter(name.path))
        return program_call_make(call);
    int result;
    {
        GUARD(guard);
        AUTO_PLACE struct place place = {0};
        if (!guard.entered ||
            (place_classify(name.path) != NAME_CHECKPOINT &&
             folder_cache_is_storeless(name.dir, name.path)) ||
            find_place(name, 0, &place) < 0)
            return program_call_make(call);
        folder_cache_note_storeless(name.dir, name.path, &place);
        bool was_staged = end_staging(&place, false);
        result = name_change_unlink(&place, call);
        if (result != -ENOENT || was_staged)
            return result == -ENOENT ? 0 : result;
    }
    errno = ENOENT;
    return lookup_handler_just_rejected(name.dir, name.path) ? 0 : result;
}

static bool holds_staged(const struct place *folder)
{
    AUTO_STRINGS strings names = {0};
    char target[256];
    if (file_table_has_staged())
        dir_list_at(AT_FDCWD, folder->path, &names);
    VEC_EACH (name, &names)
        if (file_table_name_of_staged(*name, target, sizeof target))
            return true;
    return false;
}

int name_handler_rmdir(struct at name, struct program_call call)
{
    GUARD(guard);
    AUTO_PLACE struct place place = {0};
    if (!guard.entered || find_place(name, PLACE_FOLDER, &place) < 0 || holds_staged(&place))
        return program_call_make(call);
    return name_change_rmdir(&place, call);
}

int name_handler_mkdir(struct at name, struct program_call call)
{
    GUARD(guard);
    AUTO_PLACE struct place place = {0};
    if (!guard.entered || find_new_place(name, PLACE_FOLDER, &place) < 0)
        return program_call_make(call);
    folder_cache_forget();
    TRY(file_table_stages(place.path) ? -EEXIST : name_change_mkdir(&place, call));
    copy_handler_made(&place);
    return 0;
}

int name_handler_symlink(const char *target, struct at name, struct program_call call)
{
    GUARD(guard);
    AUTO_PLACE struct place place = {0};
    if (!guard.entered || !target || find_place(name, 0, &place) < 0)
        return program_call_make(call);
    return file_table_stages(place.path) ? -EEXIST : name_change_symlink(&place, target, call);
}

int name_handler_link(struct at from, struct at to, struct program_call call)
{
    GUARD(guard);
    AUTO_PLACE struct place source = {0}, place = {0};
    if (!guard.entered || find_place(to, 0, &place) < 0)
        return program_call_make(call);
    if (file_table_stages(place.path))
        return -EEXIST;
    if (file_table_has_staged() && find_place(from, 0, &source) == 0)
        end_staging(&source, true);
    TRY(program_call_make(call));
    name_change_record(&place, EVENT_MOVED);
    return 0;
}

/* The program syncs or closes the file later, under its new name; what it holds now is durable. */
static int rename_open(int fd, const struct place *from, const struct place *to,
                       struct program_call call)
{
    bool marked = file_table_state(fd) == OPEN_MARKED;
    AUTO_OPEN_FILE struct open_file *file = marked ? open_file_new(OPEN_IDLE) : file_table_get(fd);
    if (!file || (marked && file_table_attach(fd, file, NULL) < 0))
        return name_change_rename(from, to, false, call);
    bool unwritten = open_file_is_unwritten(file);
    if (to->protection == PROTECTED && !unwritten)
        TRY(file_sync(fd));
    TRY(name_change_rename(from, to, !unwritten, call));
    open_file_renamed(file, to);
    return 0;
}

static int exchange_names(const struct place *a, const struct place *b, struct program_call call)
{
    end_staging(b, true);
    name_change_note_found(a);
    name_change_note_found(b);
    TRY(program_call_make(call));
    name_change_record(a, EVENT_MOVED);
    name_change_record(b, EVENT_MOVED);
    return 0;
}

static int rename_file(const struct place *from, const struct place *to, const struct stat *status,
                       struct program_call call)
{
    if (to->name == NAME_CHECKPOINT && to->protection == PROTECTED)
        sidecars_before_save(to);
    close_handler_before_replacing(to->path);
    int fd = file_table_find_writer(status->st_dev, status->st_ino);
    if (fd >= 0) {
        close_handler_find_unseen();
        fd = file_table_find_writer(status->st_dev, status->st_ino);
    }
    if (fd < 0)
        TRY(name_change_rename(from, to, false, call));
    else
        TRY(rename_open(fd, from, to, call));
    end_staging(to, false);
    if (to->name == NAME_CHECKPOINT) {
        open_file_note_size(status->st_size);
        sidecars_after_save();
    } else if (place_may_be_sidecar(to)) {
        sidecars_note_close(to->path, clock_steady());
    }
    return 0;
}

/* Open saves below a renamed folder go on under their new paths. */
static void follow_folder(void)
{
    for (int fd = 0; (fd = file_table_next(fd)) >= 0; fd++) {
        AUTO_OPEN_FILE struct open_file *file = file_table_get_saving(fd);
        AUTO_FREE char *now = NULL;
        if (file && open_file_still_staged(file) && path_of_fd(fd, &now) == 0 &&
            !str_equal(now, file->save.staged)) {
            save_follow(&file->save, now);
            file_table_update_index(file);
        }
    }
}

int name_handler_rename(struct at from, struct at to, unsigned flags, struct program_call call)
{
    GUARD(guard);
    AUTO_PLACE struct place source = {0}, target = {0};
    struct stat status;
    if (!guard.entered || !from.path || !to.path)
        return program_call_make(call);
    bool folder =
        fstatat(from.dir, from.path, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode);
    if (!folder && !place_may_matter(from.path) && !place_may_matter(to.path))
        return program_call_make(call);
    int found = find_place(from, folder ? PLACE_FOLDER : 0, &source);
    place_warn_unseen(to.path, found); /* the target is what goes unprotected */
    if (found < 0 || find_new_place(to, folder ? PLACE_FOLDER : 0, &target) < 0)
        return program_call_make(call);
    end_staging(&source, true);
    found = sys_result(lstat(source.path, &status));
    place_warn_unseen(to.path, found);
    if (found < 0 || str_equal(source.path, target.path))
        return program_call_make(call);
    if ((flags & RENAME_FLAG_NOREPLACE) && file_table_stages(target.path))
        return -EEXIST;
    if ((flags & RENAME_FLAG_NOREPLACE) && file_exists_at(AT_FDCWD, target.path))
        return program_call_make(call);
    if (flags & RENAME_FLAG_EXCHANGE)
        return exchange_names(&source, &target, call);
    if (S_ISREG(status.st_mode) && status.st_size >= LOOKS_SIZE_MIN)
        other_files_renaming(source.path, &target);
    if (!folder)
        return rename_file(&source, &target, &status, call);
    if (file_table_stages(target.path))
        return -ENOTDIR;
    if (holds_staged(&target))
        return -ENOTEMPTY;
    int result = folder_rename(&source, &target, call);
    if (result == -EXDEV)
        copy_handler_rename_crossed(&source, &target);
    TRY(result);
    follow_folder();
    folder_cache_forget();
    return 0;
}
