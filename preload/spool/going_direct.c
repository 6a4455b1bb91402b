#include "preload/spool/going_direct.h"

#include "preload/file_table.h"
#include "preload/guard.h"
#include "preload/spool/lost_spool.h"
#include "preload/spool/spool_waits.h"
#include "save/commit.h"
#include "save/room/room_requests.h"
#include "save/staged_save.h"
#include "spool/unseen_renames.h"
#include "sys/path.h"

#define FLAGS_KEPT (O_ACCMODE | O_APPEND | O_NONBLOCK | O_SYNC)

void going_direct_tell(const char *path, int error)
{
    if (!lost_spool_has_failed())
        notice_once("",
                    "'%s' is saved at the speed of its own disk, as the spool cannot take it: %s",
                    path, error_is_no_room(error) ? "it has too little room" : strerror(-error));
}

/* It may have been renamed, or its folder. */
static int find_place(struct open_file *file, const char *path)
{
    AUTO_PLACE struct place place = {0};
    struct save *save = &file->save;
    bool major = save->place.name == NAME_CHECKPOINT && save->place.protection == PROTECTED &&
                 str_equal(path, save->place.path);
    TRY(spool_waits_for_path(AT_FDCWD, path, false));
    TRY(place_find(AT_FDCWD, path, 0, &place));
    if (major)
        place_take_for_checkpoint(&place);
    if (place.protection == PROTECTED || (file->spooled.flags & SPOOLED_PLACEHOLDER))
        spool_waits_for_directory(place.dir);
    open_file_withdraw_spooled(file);
    place_free(&save->place);
    save->place = TAKE(place, (struct place){0});
    save->event = (struct event){0};
    return 0;
}

static int create_file(struct open_file *file)
{
    struct save *save = &file->save;
    return save->place.protection == PROTECTED
               ? staged_save_create(save, O_WRONLY | O_CLOEXEC, file->spooled.mode)
               : file_open_at(AT_FDCWD, save->place.path, O_WRONLY | O_CREAT | O_TRUNC,
                              file->spooled.mode);
}

/* A disk that has failed may give zeros for the bytes that it could not write. */
static int check_bytes(struct open_file *file, int reader)
{
    const struct save *save = &file->save;
    if (!lost_spool_has_failed())
        return 0;
    open_file_note_streams(file);
    struct hash hash = save->hasher ? hasher_result(save->hasher) : (struct hash){{0}};
    struct written_file written = {.hash = &hash, .size = save->hashed};
    return save->hasher && lost_writes_check(&written, reader) == 0 ? 0 : -EIO;
}

static int fill_file(struct open_file *file, int reader, int fd)
{
    struct room_tries tries = {.saving = true};
    AUTO_FREE char *path = NULL;
    struct stat status;
    int result;
    TRY(sys_result(fstat(reader, &status)));
    do
        result = file_copy_bytes(reader, &status, fd);
    while (room_retry(&tries, result, file->save.place.dir, status.st_size));
    TRY(result);
    TRY(check_bytes(file, reader));
    if ((status.st_mode & 07777) != file->spooled.made)
        fchmod(fd, status.st_mode & 07777);
    if (path_of_fd(reader, &path) == 0)
        file_copy_labels(path, fd);
    futimens(fd, (struct timespec[]){status.st_atim, status.st_mtim});
    return file_flush(fd);
}

/* Descriptors that are at one offset were most likely copies, and share it from now on. */
static int move_descriptors(const struct open_file *file)
{
    AUTO_CLOSE int moved = -1;
    int moved_flags = 0;
    for (int fd = 0; (fd = file_table_next(fd)) >= 0; fd++) {
        if (file_table_slot(fd)->file != file)
            continue;
        int flags = fcntl(fd, F_GETFL) & FLAGS_KEPT;
        off_t offset = lseek(fd, 0, SEEK_CUR);
        if (moved < 0 || flags != moved_flags || offset != lseek(moved, 0, SEEK_CUR)) {
            cleanup_close(&moved);
            TRY(moved = file_open_at(AT_FDCWD, save_file(&file->save), moved_flags = flags, 0));
            lseek(moved, offset, SEEK_SET);
        }
        TRY(sys_result(dup3(moved, fd, fcntl(fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0)));
    }
    return 0;
}

static enum open_file_state state_of(const struct save *save)
{
    return save->state == SAVE_STAGED                  ? OPEN_SAVING
           : !save->place.allowed                      ? OPEN_IDLE
           : save->place.name == NAME_TEMP             ? OPEN_TEMP
           : save->place.protection == IF_KNOWN_FORMAT ? OPEN_WATCHED
                                                       : OPEN_IDLE;
}

static int move_file(struct open_file *file, const char *path, int reader)
{
    struct stat status;
    TRY(reader);
    TRY(find_place(file, path));
    AUTO_CLOSE int fd = create_file(file);
    TRY(fd);
    int result = fill_file(file, reader, fd);
    if (result < 0 || (result = move_descriptors(file)) < 0) {
        save_cancel(&file->save);
        return result;
    }
    file->inode = fstat(fd, &status) == 0 ? status.st_ino : 0;
    file->save.on_nfs = disk_of(fd).nfs;
    file->room_assured = 0;
    file_table_set_state(file, state_of(&file->save));
    file_table_update_index(file);
    return 0;
}

int going_direct_as(struct open_file *file, int reader, const char *path)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    AUTO_ARENA struct arena texts = {0};
    AUTO_CLOSE int own = reader < 0 ? open_file_spooled_reader(file) : -1;
    struct spool_entry entry = {0};
    bool open = spool_open(settings()->spool, false, &spool) == 0 &&
                spool_fetch(&spool, file->spooled.id, &entry, &texts) == 0 && !entry.turn;
    if (!path)
        path = open ? entry.path : arena_text(&texts, file->save.place.path);
    if (open && (entry.flags & SPOOLED_RENAMING)) { /* the drainer waits for it, and we for that */
        struct placeholder_fate fate;
        unseen_rename_undo(&entry, &fate);
        free(fate.path);
        entry.flags &= ~SPOOLED_RENAMING;
        spool_put(&spool, &entry);
    }
    if (!open)
        lost_spool_has_failed();
    if (own != -EBADF && reader < 0) /* or the file is closed, and `reader` has the reason */
        reader = own;
    int result = path ? move_file(file, path, reader == -1 ? -EBADF : reader) : -ENOMEM;
    if (result < 0)
        notice(NOTICE_LOSS, "cannot move '%s' out of the spool: %s", file->save.place.path,
               strerror(-result));
    else if (open)
        spool_drop(&spool, &entry);
    return result;
}

int going_direct(struct open_file *file, int reader)
{
    return going_direct_as(file, reader, NULL);
}

bool going_direct_after_error(struct open_file *file, int error)
{
    return spool_error_is_failure(error) && !file->spooled.nameless && !file->save.error &&
           lost_spool_has_failed() && going_direct(file, -1) == 0;
}

void going_direct_before_call(int fd)
{
    GUARD(guard);
    AUTO_OPEN_FILE struct open_file *file = guard.entered ? file_table_get(fd) : NULL;
    if (file && file->state == OPEN_SPOOLED && !file->spooled.nameless)
        going_direct(file, -1);
}
