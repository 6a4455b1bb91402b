#include "preload/name_handler.h"

#include "preload/close_handler.h"
#include "preload/file_table.h"
#include "preload/guard.h"
#include "preload/lookup_handler.h"
#include "preload/open_handler.h"
#include "preload/sidecars.h"
#include "sys/clock.h"
#include "sys/path.h"

#define RENAME_FLAG_NOREPLACE 1
#define RENAME_FLAG_EXCHANGE 2

static int make(struct program_call call)
{
    return call.make(call.context);
}

/* A folder's name may end in slashes. */
static int find(struct at name, int flags, struct place *place)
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
    look_recover(place);
    return 0;
}

/* Exposes or cancels the staged saves of a path. Returns whether there were any. */
static bool end_staging(const struct place *place, bool expose)
{
    for (bool any = false;; any = true) {
        AUTO_HANDLE struct handle *handle = table_has_staged() ? handle_staging(place->path) : NULL;
        if (!handle)
            return any;
        if (!handle_still_staged(handle))
            continue;
        /* Only the latest has the name; it has overtaken the others. */
        if (!expose || any || staged_save_give_name(&handle->save) < 0) {
            save_cancel(&handle->save);
            handle_set_kind(handle, HANDLE_OTHER);
        }
        handle_publish(handle);
    }
}

int naming_unlink(struct at name, struct program_call call)
{
    if (!name.path || !place_may_matter(name.path))
        return make(call);
    int result;
    {
        GUARD(guard);
        AUTO_PLACE struct place place = {0};
        if (!guard.entered ||
            (place_classify(name.path) != NAME_CHECKPOINT &&
             look_known_storeless(name.dir, name.path)) ||
            find(name, 0, &place) < 0)
            return make(call);
        look_remember(name.dir, name.path, &place);
        bool was_staged = end_staging(&place, false);
        result = name_change_unlink(&place, call);
        if (result != -ENOENT || was_staged)
            return result == -ENOENT ? 0 : result;
    }
    errno = ENOENT;
    return look_just_rejected(name.dir, name.path) ? 0 : result;
}

static bool holds_staged(const struct place *folder)
{
    AUTO_STRINGS strings names = {0};
    char target[256];
    if (table_has_staged())
        dir_list_at(AT_FDCWD, folder->path, &names);
    VEC_EACH (name, &names)
        if (table_name_of_staged(*name, target, sizeof target))
            return true;
    return false;
}

int naming_rmdir(struct at name, struct program_call call)
{
    GUARD(guard);
    AUTO_PLACE struct place place = {0};
    if (!guard.entered || find(name, PLACE_FOLDER, &place) < 0 || holds_staged(&place))
        return make(call);
    return name_change_rmdir(&place, call);
}

int naming_mkdir(struct at name, struct program_call call)
{
    GUARD(guard);
    AUTO_PLACE struct place place = {0};
    if (!guard.entered || find(name, PLACE_FOLDER, &place) < 0)
        return make(call);
    look_forget();
    return table_stages(place.path) ? -EEXIST : name_change_mkdir(&place, call);
}

int naming_symlink(const char *target, struct at name, struct program_call call)
{
    GUARD(guard);
    AUTO_PLACE struct place place = {0};
    if (!guard.entered || !target || find(name, 0, &place) < 0)
        return make(call);
    return table_stages(place.path) ? -EEXIST : name_change_symlink(&place, target, call);
}

int naming_link(struct at from, struct at to, struct program_call call)
{
    GUARD(guard);
    AUTO_PLACE struct place source = {0}, place = {0};
    if (!guard.entered || find(to, 0, &place) < 0)
        return make(call);
    if (table_stages(place.path))
        return -EEXIST;
    if (table_has_staged() && find(from, 0, &source) == 0)
        end_staging(&source, true);
    TRY(make(call));
    name_change_record(&place, EVENT_MOVED);
    return 0;
}

/* The descriptor through which this process is writing the file, or -1. */
static int writing_descriptor(const struct stat *file)
{
    struct stat open;
    for (int fd = 0; (fd = table_next(fd)) >= 0; fd++)
        if (fstat(fd, &open) == 0 && open.st_ino == file->st_ino && open.st_dev == file->st_dev)
            return fd;
    return -1;
}

/* The program syncs or closes the file later, under its new name; what it holds now is durable. */
static int rename_open(int fd, const struct place *from, const struct place *to,
                       struct program_call call)
{
    bool marked = table_kind(fd) == HANDLE_MARKED;
    AUTO_HANDLE struct handle *handle = marked ? handle_new(HANDLE_OTHER) : handle_of(fd);
    if (!handle || (marked && table_attach(fd, handle, NULL) < 0))
        return name_change_rename(from, to, false, call);
    struct save *save = &handle->save;
    bool protected = to->protection == PROTECTED;
    bool unwritten = handle->kind == HANDLE_SAVE && !save->changing;
    if (protected && !unwritten)
        TRY(file_sync(fd));
    TRY(name_change_rename(from, to, !unwritten, call));
    if (handle->kind == HANDLE_SIDECAR ||
        (handle->kind != HANDLE_SAVE && to->protection < IF_KNOWN_FORMAT))
        return 0;
    if (save_follow(save, to->path) < 0) {
        handle_set_kind(handle, HANDLE_OTHER);
        return 0;
    }
    handle_set_kind(handle, protected ? HANDLE_SAVE : HANDLE_WATCHED);
    free(TAKE(save->hasher, NULL));
    if (unwritten)
        stamp_at(AT_FDCWD, to->path, &save->event.before);
    else if (protected)
        in_place_has_begun(save, EVENT_SYNCED);
    return 0;
}

static int exchange(const struct place *a, const struct place *b, struct program_call call)
{
    end_staging(b, true);
    name_change_note_found(a);
    name_change_note_found(b);
    TRY(make(call));
    name_change_record(a, EVENT_MOVED);
    name_change_record(b, EVENT_MOVED);
    return 0;
}

static int rename_file(const struct place *from, const struct place *to, const struct stat *file,
                       struct program_call call)
{
    if (to->name == NAME_CHECKPOINT && to->protection == PROTECTED)
        sidecars_before_save(to);
    int fd = writing_descriptor(file);
    if (fd >= 0) {
        closing_all_unseen();
        fd = writing_descriptor(file);
    }
    TRY(fd < 0 ? name_change_rename(from, to, false, call) : rename_open(fd, from, to, call));
    end_staging(to, false);
    if (to->name == NAME_CHECKPOINT) {
        opening_note_size(file->st_size);
        sidecars_after_save();
    } else if (place_may_be_sidecar(to)) {
        sidecar_closed(to->path, clock_steady());
    }
    return 0;
}

/* Open saves below a renamed folder go on under their new paths. */
static void follow_folder(void)
{
    for (int fd = 0; (fd = table_next(fd)) >= 0; fd++) {
        AUTO_HANDLE struct handle *handle = table_kind(fd) == HANDLE_SAVE ? handle_of(fd) : NULL;
        AUTO_FREE char *now = NULL;
        if (handle && handle_still_staged(handle) && path_of_fd(fd, &now) == 0 &&
            !str_equal(now, handle->save.staged)) {
            save_follow(&handle->save, now);
            handle_publish(handle);
        }
    }
}

int naming_rename(struct at from, struct at to, unsigned flags, struct program_call call)
{
    GUARD(guard);
    AUTO_PLACE struct place source = {0}, target = {0};
    struct stat file;
    if (!guard.entered || !from.path || !to.path)
        return make(call);
    bool folder =
        fstatat(from.dir, from.path, &file, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(file.st_mode);
    if (!folder && !place_may_matter(from.path) && !place_may_matter(to.path))
        return make(call);
    int found = find(from, folder ? PLACE_FOLDER : 0, &source);
    place_warn_unseen(to.path, found); /* the target is what goes unprotected */
    if (found < 0 || find(to, folder ? PLACE_FOLDER : 0, &target) < 0)
        return make(call);
    end_staging(&source, true);
    if (place_warn_unseen(to.path, sys_result(lstat(source.path, &file))) < 0 ||
        str_equal(source.path, target.path))
        return make(call);
    if ((flags & RENAME_FLAG_NOREPLACE) && table_stages(target.path))
        return -EEXIST;
    if ((flags & RENAME_FLAG_NOREPLACE) && file_exists_at(AT_FDCWD, target.path))
        return make(call);
    if (flags & RENAME_FLAG_EXCHANGE)
        return exchange(&source, &target, call);
    if (!folder)
        return rename_file(&source, &target, &file, call);
    if (table_stages(target.path) || holds_staged(&target))
        return table_stages(target.path) ? -ENOTDIR : -ENOTEMPTY;
    TRY(folder_rename(&source, &target, call));
    follow_folder();
    look_forget();
    return 0;
}
