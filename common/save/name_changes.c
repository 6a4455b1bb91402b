#include "save/name_changes.h"

#include "save/commit.h"
#include "save/completeness.h"
#include "save/copying_tools.h"
#include "save/data_sets.h"
#include "save/event_batch.h"
#include "save/rejection.h"
#include "store/carried_history.h"
#include "store/learned.h"
#include "store/log/event_contents.h"
#include "store/space/removed_dirs.h"
#include "sys/clock.h"
#include "sys/nfs.h"
#include "sys/path.h"
#include "sys/peek.h"
#include "sys/process.h"

#include <stdio.h>

/* A symlink is versioned if its name says checkpoint, or if it leads to one in its directory. */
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
    return below &&
           (learned_class(place->dir, path_base(below), place_classify(below)) == NAME_CHECKPOINT ||
            place_step_folder(place->dir, below));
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
    if (!place->has_store && data_set_surrounds(place, place->path))
        return false;
    AUTO_PEEK struct peek file = peek_open(place->path);
    place_warn_unseen(place->path, file.fd);
    return file.fd >= 0 && place->folder != FOLDER_TEMP &&
           (place_covers(place, file.fd) || (place->has_store && place->folder >= FOLDER_NUMBER));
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
           (writer_log_exists_in(place->dir) || writer_log_has_read_in(place->dir)) &&
           stamp_at(AT_FDCWD, place->path, &stamp) == 0 && S_ISREG(stamp.mode) &&
           stamp.size <= SIDECAR_SIZE_MAX;
}

int name_change_unlink(const struct place *place, struct program_call call)
{
    if (carried_any() && carried_has_moved(place->path))
        return program_call_make(call);
    bool sidecar = place->folder < FOLDER_NUMBER && is_rotated_sidecar(place);
    if (!sidecar && !is_followed(place))
        return program_call_make(call);
    AUTO_EVENT_BATCH struct event_batch batch = event_batch_open(place->dir);
    event_batch_delete(&batch, place->relative, minor_flag(place));
    if (!sidecar) /* the sync for its checkpoint serves */
        event_batch_sync(&batch);
    return event_batch_end(&batch, program_call_make(call));
}

static bool is_step_folder(const struct place *place)
{
    return place->allowed && place->folder >= FOLDER_NUMBER;
}

int name_change_mkdir(const struct place *place, struct program_call call)
{
    bool says_checkpoint = place->folder == FOLDER_CHECKPOINT;
    bool followed = is_step_folder(place) &&
                    (says_checkpoint || (place->has_store && place->folder == FOLDER_STEP));
    if (!followed || file_exists_at(AT_FDCWD, place->path)) {
        TRY(program_call_make(call));
        if (!copying_program_is_tool() && !place->carried)
            removed_dir_bring_back(place->path, false);
        return 0;
    }
    AUTO_EVENT_BATCH struct event_batch batch = event_batch_open(place->dir);
    event_batch_folder(&batch, place->relative);
    return event_batch_commit(&batch, NULL, call);
}

/* On NFS, a deleted file keeps a name for as long as anyone here is looking at it, as the keeper
 * may be. A step folder with nothing else goes to held/, which the fold empties. */
static bool move_if_only_deleted_files(const struct place *place)
{
    AUTO_STRINGS strings names = {0};
    AUTO_STORE struct store store = STORE_CLOSED;
    if (!place->has_store || !*place->relative || !disk_at(place->path).nfs ||
        dir_list_at(AT_FDCWD, place->path, &names) < 0)
        return false;
    VEC_EACH (name, &names)
        if (!nfs_name_is_of_deleted_file(*name))
            return false;
    char own[24];
    snprintf(own, sizeof own, "folder-%08x", random_number());
    AUTO_CLOSE int held =
        store_open(place->dir, false, &store) < 0 ? -1 : store_folder(&store, FOLDER_HELD);
    if (held >= 0 && renameat(AT_FDCWD, place->path, held, own) == 0)
        return true;
    /* The store is on another filesystem, or the name has just gone. */
    for (int64_t start = clock_steady(); rmdir(place->path) < 0; clock_sleep(20 * MILLISECOND))
        if (clock_steady() - start > 2 * SECOND)
            return false;
    return true;
}

/* To the program, a directory with only our files in it is empty. */
static int remove_despite_store(const struct place *place, int error)
{
    if (error != -ENOTEMPTY && error != -EEXIST)
        return error;
    if (!removed_dir_is_only_ours(place->path))
        return move_if_only_deleted_files(place) ? 0 : error;
    if (carried_any() && carried_has_moved(place->path))
        return removed_dir_discard(place->path) == 0 ? 0 : error;
    if (place->has_store && !*place->relative) {
        AUTO_WRITER_LOG struct writer_log log = writer_log_open(place->dir);
        writer_log_add(&log, &(struct event){.kind = EVENT_WIPE, .path = "all"}, EVENT_DONE);
        writer_log_sync(&log);
    }
    return removed_dir_put_aside(place->path) == 0 ? 0 : error;
}

int name_change_rmdir(const struct place *place, struct program_call call)
{
    if (!is_step_folder(place) || !place->has_store ||
        (carried_any() && carried_has_moved(place->path)))
        return remove_despite_store(place, program_call_make(call));
    AUTO_EVENT_BATCH struct event_batch batch = event_batch_open(place->dir);
    event_batch_delete(&batch, place->relative, EVENT_MINOR);
    return event_batch_end(&batch, remove_despite_store(place, program_call_make(call)));
}

int name_change_symlink(const struct place *place, const char *target, struct program_call call)
{
    if (!link_matters(place, target) || file_exists_at(AT_FDCWD, place->path))
        return program_call_make(call);
    AUTO_EVENT_BATCH struct event_batch batch = event_batch_open(place->dir);
    event_batch_symlink(&batch, place->relative, target);
    return event_batch_commit(&batch, place->path, call);
}

static int reject_renamed(const struct place *from, const struct place *to, const char *objection)
{
    AUTO_WRITER_LOG struct writer_log log = writer_log_open(to->dir);
    struct event event = commit_event(to, 0);
    rejection_of_save(&log, &event, to, from->path, objection, 0);
    return 0;
}

/* Records what gets the name `to`, then makes the call. */
static int rename_onto(const struct place *from, const struct place *to, const struct stamp *old,
                       unsigned flags, bool still_open, struct program_call call)
{
    AUTO_FREE char *target = NULL;
    bool is_link = path_read_link(AT_FDCWD, from->path, &target) == 0;
    AUTO_CLOSE int fd = is_link || still_open ? -1 : file_open_regular(AT_FDCWD, from->path, NULL);
    place_warn_unseen(to->path, fd);
    if (is_link ? !link_matters(to, target) : fd < 0 || !place_covers(to, fd)) {
        if (!still_open)
            return name_change_unlink(to, call);
        name_change_note_found(to);
        return program_call_make(call);
    }
    bool replaces = !is_link && !flags && old->mode;
    if (!is_link && !flags && data_set_includes(to, old) &&
        (to->has_store || data_set_is_sample(from->path)))
        return program_call_make(call);
    const char *objection = replaces || (!is_link && copying_program_is_tool())
                                ? completeness_objection(fd, to->path)
                                : NULL;
    if (objection && replaces && completeness_is_good_file(to->path))
        return reject_renamed(from, to, objection);
    if (objection && !flags)
        completeness_warn(to->path, objection);
    AUTO_EVENT_BATCH struct event_batch batch = event_batch_open(to->dir);
    if (is_link)
        event_batch_symlink(&batch, to->relative, target);
    else
        event_batch_save(&batch, to->relative, flags | minor_flag(to), fd, from->path);
    return event_batch_commit(&batch, to->path, call);
}

int name_change_rename(const struct place *from, const struct place *to, bool still_open,
                       struct program_call call)
{
    struct stat source, other;
    AUTO_FREE char *folder = path_folder(to->path);
    if (!folder || lstat(from->path, &source) < 0 || stat(folder, &other) < 0) {
        place_warn_unseen(to->path, last_error());
        return program_call_make(call);
    }
    struct stamp old;
    if (stamp_at(AT_FDCWD, to->path, &old) < 0) /* in doubt, there is a file to protect */
        old.mode = S_IFREG;
    if (other.st_dev != source.st_dev || (old.inode && old.inode == source.st_ino) ||
        S_ISDIR(old.mode))
        return program_call_make(call);
    if (!is_followed(from))
        return rename_onto(from, to, &old, 0, still_open, call);
    AUTO_EVENT_BATCH struct event_batch batch = event_batch_open(from->dir);
    event_batch_delete(&batch, from->relative,
                       EVENT_MOVED | minor_flag(from) | (still_open ? EVENT_BLIND : 0));
    event_batch_sync(&batch);
    return event_batch_end(&batch, rename_onto(from, to, &old, EVENT_MOVED, still_open, call));
}

void name_change_record(const struct place *place, unsigned flags)
{
    AUTO_CLOSE int fd = place->allowed ? file_open_regular(AT_FDCWD, place->path, NULL) : -1;
    if (fd < 0 ||
        !(place_covers(place, fd) || (place_may_be_sidecar(place) && (flags & EVENT_MINOR))))
        return;
    if (!place->has_store && data_set_surrounds(place, place->path) &&
        data_set_is_sample(place->path))
        return;
    AUTO_WRITER_LOG struct writer_log log = writer_log_open(place->dir);
    struct event event = commit_event(place, flags | EVENT_IN_PLACE | EVENT_BLIND);
    commit_in_place(&log, &event, place, fd);
}

void name_change_record_symlink(const struct place *place)
{
    AUTO_FREE char *target = NULL;
    if (path_read_link(AT_FDCWD, place->path, &target) < 0 || !link_matters(place, target))
        return;
    AUTO_EVENT_BATCH struct event_batch batch = event_batch_open(place->dir);
    event_batch_symlink(&batch, place->relative, target);
    event_batch_end(&batch, 0);
}

void name_change_note_found(const struct place *place)
{
    if (!is_followed(place))
        return;
    AUTO_WRITER_LOG struct writer_log log = writer_log_open(place->dir);
    struct event event = commit_event(place, 0);
    event.kind = EVENT_FOUND;
    writer_log_begin(&log, &event);
    event_contents_hold_before(&log, &event);
    writer_log_add(&log, &event, EVENT_DONE);
    if (event.flags & EVENT_HELD)
        writer_log_sync_before_naming(&log);
}
