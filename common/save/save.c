#include "save/save.h"

#include "save/commit.h"
#include "sys/disk.h"
#include "sys/path.h"

void save_free(struct save *save)
{
    place_free(&save->place);
    free(save->staged);
    free(save->hasher);
    kept_writes_free(&save->kept);
}

void save_set_in_place(struct save *save, enum save_state state)
{
    free(TAKE(save->staged, NULL));
    save->event.staged = NULL;
    save->state = state;
}

const char *save_file(const struct save *save)
{
    return save->state == SAVE_STAGED ? save->staged : save->place.path;
}

int save_open_reader(const struct save *save)
{
    const char *path = save_file(save);
    struct stat status;
    /* NFS 4 tells the server whenever a file's last writer goes and its readers stay. */
    int fd = save->state == SAVE_STAGED && save->on_nfs
                 ? file_open_undelegated(AT_FDCWD, path, O_RDWR, 0)
                 : -1;
    if (fd < 0)
        fd = file_open_regular(AT_FDCWD, path, NULL);
    if (fd == -EACCES && stat(path, &status) == 0 && chmod(path, status.st_mode | S_IRUSR) == 0) {
        fd = file_open_regular(AT_FDCWD, path, NULL);
        chmod(path, status.st_mode);
    }
    return fd;
}

void save_drop_running_hash(struct save *save)
{
    free(TAKE(save->hasher, NULL));
    save->kept.incomplete = true;
}

bool save_running_hash_covers(const struct save *save, int fd)
{
    struct stat status;
    return save->hasher && fstat(fd, &status) == 0 && (uint64_t)status.st_size == save->hashed;
}

bool save_use_running_hash(struct save *save, int fd)
{
    bool covers = save_running_hash_covers(save, fd);
    if (covers) {
        save->event.hash = hasher_result(save->hasher);
        save->event.flags |= EVENT_HASHED;
    }
    free(TAKE(save->hasher, NULL));
    return covers;
}

int save_redo_writes(struct save *save, const struct hash *hash, uint64_t coming, int fd, int error)
{
    if (!error_is_no_room(error) || save->error)
        return error;
    struct hash so_far = save->hasher ? hasher_result(save->hasher) : (struct hash){{0}};
    uint64_t written = MAX(save->hashed, save->kept.end), likely = save->event.before.size;
    struct written_file file = {save_file(save), save->hasher ? &so_far : hash, save->hashed,
                                &save->kept,
                                coming ? MAX(coming, likely - MIN(likely, written)) : 0};
    return lost_writes_redo(&file, fd, error);
}

static void log_cancelled(struct save *save)
{
    if (save->event.number && store_exists(save->place.dir)) {
        AUTO_WRITER_LOG struct writer_log log = writer_log_open(save->place.dir);
        writer_log_add(&log, &save->event, EVENT_CANCELLED);
    }
}

int save_follow(struct save *save, const char *now)
{
    bool is_staged = save->state == SAVE_STAGED;
    const char *name = path_base(is_staged ? save->place.path : now);
    AUTO_FREE char *target = str_format("%.*s%s", (int)(path_base(now) - now), now, name);
    AUTO_FREE char *staged = is_staged ? strdup(now) : NULL;
    AUTO_PLACE struct place place = {0};
    if (!target || (is_staged && !staged))
        return -ENOMEM;
    TRY(place_find(AT_FDCWD, target, 0, &place));
    if (!place.allowed) {
        if (!(place.dir = path_folder(target)))
            return -ENOMEM;
        place.relative = path_base(place.path);
    }
    log_cancelled(save);
    place_free(&save->place);
    save->place = TAKE(place, (struct place){0});
    free(save->staged);
    save->staged = TAKE(staged, NULL);
    save->event = commit_event(&save->place, is_staged ? 0 : EVENT_IN_PLACE);
    save->changes.created = save->changes.uncopied = false;
    save->event.staged = is_staged ? path_base(save->staged) : NULL;
    return 0;
}

void save_cancel(struct save *save)
{
    if (save->state == SAVE_STAGED)
        unlink(save->staged);
    log_cancelled(save);
    save_set_in_place(save, SAVE_UNCHANGED);
    save->event = commit_event(&save->place, EVENT_IN_PLACE);
    save->changes = (struct changes_in_place){0};
}
