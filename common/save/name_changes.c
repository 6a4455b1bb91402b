#include "save/name_changes.h"

#include "save/copying_tools.h"
#include "save/data_sets.h"
#include "save/event_batch.h"
#include "save/rejection.h"
#include "store/removed_dirs.h"
#include "sys/notice.h"
#include "sys/path.h"

static int make(struct call call)
{
    return call.make(call.context);
}

/* A symlink is versioned if its own name says checkpoint, or if it leads to one in its directory.
 */
static bool link_matters(const struct place *place, const char *target)
{
    if (!place->allowed || !place->has_store || place->name <= NAME_TEMP ||
        place->folder == FOLDER_TEMP)
        return false;
    if (place->protection == PROTECTED)
        return true;
    AUTO_FREE char *folder = path_folder(place->path);
    AUTO_FREE char *path = *target == '/' ? strdup(target)
                           : folder       ? path_join(folder, target)
                                          : NULL;
    AUTO_FREE char *real = path ? realpath(path, NULL) : NULL;
    const char *below = real             ? path_below(place->dir, real)
                        : *target == '/' ? path_below(place->dir, target)
                                         : target;
    enum folder_class class;
    return below &&
           (place_classify(below) == NAME_CHECKPOINT || path_step_folder(below, true, &class));
}

/* Whether history follows what is at this place now. */
static bool is_followed(const struct place *place)
{
    AUTO_FREE char *target = NULL;
    if (!place->allowed || !place->has_store ? place->protection != PROTECTED
                                             : place->name <= NAME_TEMP)
        return false;
    if (path_read_link(AT_FDCWD, place->path, &target) == 0)
        return link_matters(place, target);
    if (!place->has_store && dataset_surrounds(place, place->path))
        return false;
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, place->path, NULL);
    return place_warn_unseen(place->path, fd) >= 0 && place->folder != FOLDER_TEMP &&
           (place_covers(place, fd) || (place->has_store && place->folder >= FOLDER_NUMBER));
}

static unsigned minor_flag(const struct place *place)
{
    return commit_event(place, 0).flags;
}

/* A trainer that deletes model-5.pt deletes meta-5.json with it, and both may have to return. */
static bool is_rotated_sidecar(const struct place *place)
{
    struct stamp stamp;
    return place->has_store && place->protection == IF_NEAR_A_SAVE &&
           strpbrk(path_base(place->path), "0123456789") &&
           (journal_started(place->dir) || journal_has_read_in(place->dir)) &&
           stamp_at(AT_FDCWD, place->path, &stamp) == 0 && S_ISREG(stamp.mode) &&
           stamp.size <= SIDECAR_SIZE_MAX;
}

int change_unlink(const struct place *place, struct call call)
{
    bool sidecar = place->folder < FOLDER_NUMBER && is_rotated_sidecar(place);
    if (!sidecar && !is_followed(place))
        return make(call);
    AUTO_BATCH struct batch batch = batch_open(place->dir);
    batch_delete(&batch, place->relative, minor_flag(place));
    if (!sidecar) /* the sync for its checkpoint serves */
        batch_sync(&batch);
    return batch_end(&batch, NULL, make(call));
}

static bool is_step_folder(const struct place *place)
{
    return place->allowed && place->folder >= FOLDER_NUMBER;
}

int change_mkdir(const struct place *place, struct call call)
{
    bool says_checkpoint = place->folder == FOLDER_CHECKPOINT;
    bool followed = is_step_folder(place) &&
                    (says_checkpoint || (place->has_store && place->folder == FOLDER_STEP));
    if (!followed || file_exists_at(AT_FDCWD, place->path)) {
        TRY(make(call));
        removed_bring_back(place->path, false);
        return 0;
    }
    AUTO_BATCH struct batch batch = batch_open(place->dir);
    batch_folder(&batch, place->relative);
    batch_sync(&batch);
    return batch_end(&batch, NULL, make(call));
}

/* To the program, a directory with only our files in it is empty. */
static int remove_despite_store(const struct place *place, int error)
{
    if ((error != -ENOTEMPTY && error != -EEXIST) || !removed_only_ours_in(place->path))
        return error;
    if (place->has_store && !*place->relative) {
        AUTO_JOURNAL struct journal journal = journal_open(place->dir);
        journal_log(&journal, &(struct event){.kind = EVENT_WIPE, .path = "all"}, EVENT_DONE);
        journal_sync(&journal);
    }
    return removed_put_aside(place->path) == 0 ? 0 : error;
}

int change_rmdir(const struct place *place, struct call call)
{
    if (!is_step_folder(place) || !place->has_store)
        return remove_despite_store(place, make(call));
    AUTO_BATCH struct batch batch = batch_open(place->dir);
    batch_delete(&batch, place->relative, EVENT_MINOR);
    return batch_end(&batch, NULL, remove_despite_store(place, make(call)));
}

int change_symlink(const struct place *place, const char *target, struct call call)
{
    if (!link_matters(place, target) || file_exists_at(AT_FDCWD, place->path))
        return make(call);
    AUTO_BATCH struct batch batch = batch_open(place->dir);
    batch_symlink(&batch, place->relative, target);
    batch_sync(&batch);
    return batch_end(&batch, place->path, make(call));
}

static int reject_renamed(const struct place *from, const struct place *to, const char *objection)
{
    AUTO_JOURNAL struct journal journal = journal_open(to->dir);
    struct event event = commit_event(to, 0);
    reject(&journal, &event, to, from->path, objection, 0);
    return 0;
}

/* Records what gets the name `to`, then makes the call. */
static int rename_onto(const struct place *from, const struct place *to, const struct stamp *old,
                       unsigned flags, bool still_open, struct call call)
{
    AUTO_FREE char *target = NULL;
    bool is_link = path_read_link(AT_FDCWD, from->path, &target) == 0;
    AUTO_CLOSE int fd = is_link || still_open ? -1 : file_open_regular(AT_FDCWD, from->path, NULL);
    place_warn_unseen(to->path, fd);
    if (is_link ? !link_matters(to, target) : fd < 0 || !place_covers(to, fd)) {
        if (!still_open)
            return change_unlink(to, call);
        change_note_found(to);
        return make(call);
    }
    bool replaces = !is_link && !flags && old->mode;
    if (!is_link && !flags && dataset_includes(to, old) &&
        (to->has_store || dataset_is_sample(from->path)))
        return make(call);
    const char *objection =
        replaces || (!is_link && copier_is_tool()) ? commit_objection(fd, to->path) : NULL;
    if (objection && replaces && commit_is_good_file(to->path))
        return reject_renamed(from, to, objection);
    if (objection && !flags)
        commit_warn_incomplete(to->path, objection);
    AUTO_BATCH struct batch batch = batch_open(to->dir);
    if (is_link)
        batch_symlink(&batch, to->relative, target);
    else
        batch_save(&batch, to->relative, flags | minor_flag(to), fd, from->path);
    if (batch.error) {
        notice(NOTICE_LOSS, "the save of '%s' failed: cannot sync it: %s", to->path,
               strerror(-batch.error));
        return batch_end(&batch, NULL, batch.error);
    }
    batch_sync(&batch);
    return batch_end(&batch, to->path, make(call));
}

int change_rename(const struct place *from, const struct place *to, bool still_open,
                  struct call call)
{
    struct stat source, other;
    AUTO_FREE char *folder = path_folder(to->path);
    if (!folder || lstat(from->path, &source) < 0 || stat(folder, &other) < 0) {
        place_warn_unseen(to->path, last_error());
        return make(call);
    }
    struct stamp old;
    if (stamp_at(AT_FDCWD, to->path, &old) < 0) /* in doubt, there is a file to protect */
        old.mode = S_IFREG;
    if (other.st_dev != source.st_dev || (old.inode && old.inode == source.st_ino) ||
        S_ISDIR(old.mode))
        return make(call);
    if (!is_followed(from))
        return rename_onto(from, to, &old, 0, still_open, call);
    AUTO_BATCH struct batch batch = batch_open(from->dir);
    batch_delete(&batch, from->relative,
                 EVENT_MOVED | minor_flag(from) | (still_open ? EVENT_BLIND : 0));
    batch_sync(&batch);
    return batch_end(&batch, NULL, rename_onto(from, to, &old, EVENT_MOVED, still_open, call));
}

void change_record(const struct place *place, unsigned flags)
{
    AUTO_CLOSE int fd = place->allowed ? file_open_regular(AT_FDCWD, place->path, NULL) : -1;
    if (fd < 0 ||
        !(place_covers(place, fd) || (place_may_be_sidecar(place) && (flags & EVENT_MINOR))))
        return;
    if (!place->has_store && dataset_surrounds(place, place->path) &&
        dataset_is_sample(place->path))
        return;
    AUTO_JOURNAL struct journal journal = journal_open(place->dir);
    struct event event = commit_event(place, flags | EVENT_IN_PLACE | EVENT_BLIND);
    commit_in_place(&journal, &event, place, fd);
}

void change_note_found(const struct place *place)
{
    if (!is_followed(place))
        return;
    AUTO_JOURNAL struct journal journal = journal_open(place->dir);
    struct event event = commit_event(place, 0);
    event.kind = EVENT_FOUND;
    journal_begin(&journal, &event);
    journal_hold(&journal, &event);
    journal_log(&journal, &event, EVENT_DONE);
    if (event.flags & EVENT_HELD)
        journal_sync(&journal);
}
