#include "preload/opening.h"

#include "preload/close_handler.h"
#include "preload/lookup_handler.h"
#include "preload/sidecars.h"
#include "preload/subcommands.h"
#include "save/commit.h"
#include "save/copying_tools.h"
#include "save/data_sets.h"
#include "save/failed_saves.h"
#include "save/in_place.h"
#include "save/rejection.h"
#include "save/room/room_requests.h"
#include "save/staged_save.h"
#include "store/fresh_names.h"
#include "store/log/recent_saves.h"
#include "store/staged_names.h"
#include "sys/clock.h"
#include "sys/disk.h"
#include "sys/notice.h"

#include <sys/file.h>

/* Another process has changed what has the name, so the open begins again. */
#define TRY_AGAIN (NOT_OURS - 1)
#define TRIES_MAX 16

static int open_existing(const struct request *request, const char *path)
{
    return sys_result(libc.openat(AT_FDCWD, path, request->flags & ~O_CREAT, 0));
}

/* Whether it can only mean to add to what is there. */
static bool only_adds(const struct request *request)
{
    return !(request->flags & (O_TRUNC | O_EXCL)) &&
           (request->continues || (request->flags & O_APPEND) ||
            (request->flags & O_ACCMODE) == O_WRONLY);
}

int refuse_open(const char *path, int error, const char *comfort)
{
    notice(NOTICE_LOSS, "the save of '%s' failed: %s%s", path, strerror(-error), comfort);
    writer_log_count_failures(1);
    return error;
}

int follow_descriptor(struct open_file *file, int fd)
{
    struct stat status;
    TRY(fd);
    close_handler_was_unseen(fd);
    if (file->state >= OPEN_TEMP && fstat(fd, &status) == 0)
        file->inode = status.st_ino;
    if (file_table_attach(fd, file, NULL) < 0 && file->save.state == SAVE_STAGED) {
        notice(NOTICE_WARNING, "'%s' is not protected: out of memory", file->save.place.path);
        staged_save_leave(&file->save);
    }
    if (file->save.state == SAVE_STAGED)
        file_table_update_index(file);
    return fd;
}

int open_watched(const struct request *request, enum open_file_state state, struct place *place)
{
    int fd = open_plainly(request);
    AUTO_OPEN_FILE struct open_file *file = fd < 0 ? NULL : open_file_new(state);
    if (!file)
        return fd;
    if (state == OPEN_SIDECAR ||
        (state == OPEN_WATCHED && starts_afresh(request) && place_may_be_sidecar(place)))
        file->given = strdup(place->path);
    if (state != OPEN_SIDECAR)
        file->save.place = TAKE(*place, (struct place){0});
    if (state == OPEN_TEMP) {
        file->save.hasher = hasher_new();
        file->save.kept.keeps = starts_afresh(request) && !disk_is_local(fd);
    }
    return follow_descriptor(file, fd);
}

static int open_in_place(struct open_file *file, const struct request *request)
{
    struct save *save = &file->save;
    save->event = commit_event(&save->place, EVENT_IN_PLACE);
    stamp_at(AT_FDCWD, save->place.path, &save->event.before);
    save->changes.overwrites = !save->event.before.mode && !save->changes.appends;
    save->changes.created = is_exclusive(request) && !save->changes.appends;
    bool creates = !save->event.before.mode && (request->flags & O_CREAT);
    if (request->flags & O_TRUNC)
        in_place_will_truncate(save, 0);
    else if (creates)
        in_place_will_change(save);
    /* A file that another process has made meanwhile needs a copy first. */
    int fd = creates && !(request->flags & O_TRUNC)
                 ? open_plainly(&(struct request){AT_FDCWD, save->place.path,
                                                  request->flags | O_EXCL, .mode = request->mode})
                 : open_plainly(request);
    /* To read and write may be just a look, as h5py takes one. The rest mean to write, perhaps by
     * ways that we do not see. */
    if (fd < 0)
        save_cancel(save);
    else if ((request->flags & (O_ACCMODE | O_APPEND)) != O_RDWR)
        in_place_will_change(save);
    return fd == -EEXIST && !is_exclusive(request) ? TRY_AGAIN : follow_descriptor(file, fd);
}

static int open_staged(struct open_file *file, const struct request *request,
                       const struct stamp *old)
{
    struct save *save = &file->save;
    uint64_t expected =
        save->place.name == NAME_CHECKPOINT ? open_file_expected_size(old->size) : old->size;
    bool ample = room_is_there(save->place.dir, expected);
    if (!ample)
        room_expect(save->place.dir, 0); /* for the first record */
    int fd = staged_save_create(save, request->flags, request->mode);
    if (fd >= 0) {
        /* Only that record ends the last set, and so lets the version before it go. */
        if (expected && !ample && !save->reserved)
            room_expect(save->place.dir, expected);
        file->exclusive = request->flags & O_EXCL;
        save->hasher = hasher_new();
        struct disk disk = disk_of(fd);
        save->kept.keeps = !disk.local;
        save->on_nfs = disk.nfs;
        return follow_descriptor(file, fd);
    }
    /* Better that the program hears of these than that it writes over its last good file. */
    if (old->mode && error_is_trouble(fd))
        return refuse_open(save->place.path, fd, ". The earlier file is unchanged");
    int why = fd;
    if ((fd = open_in_place(file, request)) >= 0)
        notice_once(save->place.dir,
                    "saves of '%s' are not atomic: cannot make a file beside it: %s",
                    save->place.path, strerror(-why));
    return fd;
}

/* This process is saving the path already. NOT_OURS means that a second save begins. */
static int open_again(const struct request *request, const char *path, bool *exists)
{
    AUTO_OPEN_FILE struct open_file *earlier = file_table_get_staged(path);
    struct stamp staged;
    if (!earlier || !open_file_still_staged(earlier) ||
        stamp_at(AT_FDCWD, earlier->save.staged, &staged) < 0)
        return NOT_OURS;
    *exists = true;
    if (is_exclusive(request))
        return -EEXIST;
    /* An empty file made with O_EXCL only reserves the name for this open. */
    if ((request->flags & O_TRUNC) && !(earlier->exclusive && !staged.size)) {
        earlier->overtaken = true;
        earlier->overtaken_at = staged.size;
        return NOT_OURS;
    }
    save_drop_running_hash(&earlier->save);
    return follow_descriptor(earlier, open_existing(request, earlier->save.staged));
}

static bool would_be_refused(const struct request *request, const struct place *place,
                             const struct stamp *old)
{
    int needed = (request->flags & O_ACCMODE) == O_RDWR ? R_OK | W_OK : W_OK;
    if (!S_ISREG(old->mode) || is_exclusive(request))
        return true;
    /* A server need not be asked about a file that this process has saved and may write. */
    if (place->on_nfs && (old->mode & 0600) == 0600 && old->uid == geteuid() &&
        recent_saves_find(old, NULL))
        return false;
    return faccessat(AT_FDCWD, place->path, needed, AT_EACCESS) < 0 && !error_is_trouble(-errno);
}

/* Another process is saving the path. From now on both write the file under its name, unless that
 * process has locked it: then this is HDF5's first look, or one that will wait for the lock. */
static int open_shared(struct open_file *file, const struct request *request, const char *staged)
{
    struct save *save = &file->save;
    AUTO_CLOSE int fd = open_existing(request, staged);
    if (fd < 0)
        return fd == -ENOENT ? TRY_AGAIN : fd;
    if (flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        save->event = commit_event(&save->place, EVENT_IN_PLACE);
        stamp_at(AT_FDCWD, staged, &save->event.before);
        return follow_descriptor(file, TAKE(fd, -1));
    }
    flock(fd, LOCK_UN);
    int result = staged_save_join(save, staged);
    if (result < 0)
        return result == -ENOENT ? TRY_AGAIN : result;
    return follow_descriptor(file, TAKE(fd, -1));
}

/* NOT_OURS unless the path's last save was rejected just now, and this open goes on with it. */
static int open_piece(struct open_file *file, const struct request *request,
                      const struct stamp *old)
{
    struct save *save = &file->save;
    struct stamp stamp;
    AUTO_FREE char *piece =
        save->place.has_store ? failed_save_find_piece(&save->place, &stamp) : NULL;
    if (!piece)
        return NOT_OURS;
    if (old->mode && !only_adds(request) && !rejection_take_back(save->place.path)) {
        file->may_continue = true;
        file->piece_end = stamp.size;
        return NOT_OURS;
    }
    int fd = staged_save_resume(save, piece, request->flags);
    if (fd < 0)
        return fd == -ENOENT ? TRY_AGAIN : NOT_OURS;
    return follow_descriptor(file, fd);
}

/* cp and tar create every new file exclusively, and it is staged like any save. Of two that race,
 * at least one sees the other, and steps back. */
static int open_staged_alone(struct open_file *file, const struct request *request,
                             const struct stamp *old)
{
    struct save *save = &file->save;
    int fd = open_staged(file, request, old);
    if (fd < 0 || save->state != SAVE_STAGED)
        return fd;
    AUTO_FREE char *rival = staged_name_find_anothers(save->place.path);
    if (!rival && !file_exists_at(AT_FDCWD, save->place.path))
        return fd;
    file_table_forget(fd, file);
    libc.close(fd);
    open_file_cancel(file);
    clock_sleep(random_number() % (8 * MILLISECOND));
    return TRY_AGAIN;
}

/* `exists` says that this process is saving the path already. */
static int open_save(struct open_file *file, const struct request *request, const struct stamp *old,
                     bool exists)
{
    const struct place *place = &file->save.place;
    bool truncates = (request->flags & O_TRUNC) && !is_exclusive(request);
    bool missing = !old->mode && !exists && !(request->flags & O_CREAT);
    AUTO_FREE char *others =
        place->has_store && (!truncates || missing) ? staged_name_find_anothers(place->path) : NULL;
    if (others && !truncates)
        return is_exclusive(request) ? -EEXIST : open_shared(file, request, others);
    int fd = request->flags & (O_TRUNC | O_EXCL) ? NOT_OURS : open_piece(file, request, old);
    if (fd != NOT_OURS || (missing && !others))
        return fd;
    rejection_report_deferred();
    if (place->name == NAME_CHECKPOINT)
        sidecars_before_save(place);
    if (truncates)
        return open_staged(file, request, old);
    /* Otherwise a new file has its name from the start: only that excludes, or can be shared with,
     * every other process. */
    return is_exclusive(request) && copying_program_is_tool()
               ? open_staged_alone(file, request, old)
               : open_in_place(file, request);
}

int open_protected(const struct request *request, struct place *place)
{
    bool exists = false;
    if (file_table_stages(place->path))
        close_handler_find_unseen();
    int fd = open_again(request, place->path, &exists);
    if (fd != NOT_OURS)
        return fd;
    fresh_names_find_store(place);
    bool may_finish = !(request->flags & (O_TRUNC | O_EXCL)) &&
                      (copying_program_is_tool() || copying_program_is_shell());
    if (!may_finish || !lookup_handler_finds_cut_file(place))
        subcommands_recover(place);
    fresh_names_before_write(place, request->flags & O_TRUNC);
    for (int tries = 0; tries < TRIES_MAX; tries++) {
        struct stamp old;
        TRY(stamp_at(AT_FDCWD, place->path, &old));
        if (old.mode && would_be_refused(request, place, &old))
            return NOT_OURS;
        /* Beside the folders of a data set, its content may yet show it to be a checkpoint. */
        if (!tries && data_set_includes(place, &old))
            return place->has_store ? NOT_OURS : open_watched(request, OPEN_WATCHED, place);
        AUTO_OPEN_FILE struct open_file *file = open_file_new(OPEN_SAVING);
        if (!file)
            return refuse_open(place->path, -ENOMEM, "");
        file->save.place = TAKE(*place, (struct place){0});
        file->save.changes.appends = request->flags & O_APPEND;
        file->save.changes.direct = request->flags & O_DIRECT;
        if ((fd = open_save(file, request, &old, exists)) != TRY_AGAIN)
            return fd;
        *place = TAKE(file->save.place, (struct place){0});
        place->has_store = true;
    }
    return NOT_OURS;
}
