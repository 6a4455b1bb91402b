#include "preload/open_file.h"

#include "preload/file_table.h"
#include "save/in_place.h"
#include "save/staged_save.h"
#include "sys/clock.h"
#include "sys/disk.h"
#include "sys/file.h"

#include <stdio_ext.h>

static unsigned children;
static uint64_t largest_save;

struct open_file *open_file_new(enum open_file_state state)
{
    struct open_file *file = malloc(sizeof *file);
    if (!file)
        return NULL;
    *file = (struct open_file){.users = 1,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .state = state,
                               .opened = clock_read(CLOCK_MONOTONIC_COARSE),
                               .children = __atomic_load_n(&children, __ATOMIC_RELAXED)};
    pthread_mutex_lock(&file->lock);
    return file;
}

bool open_file_still_staged(struct open_file *file)
{
    struct save *save = &file->save;
    struct stamp live;
    if (save->state == SAVE_STAGED && !file_exists_at(AT_FDCWD, save->staged) &&
        stamp_at(AT_FDCWD, save->place.path, &live) == 0 && live.mode &&
        live.inode == file->inode) {
        staged_save_was_joined(save);
        file_table_update_index(file);
    }
    return save->state == SAVE_STAGED;
}

int open_file_give_name(struct open_file *file)
{
    TRY(staged_save_give_name(&file->save));
    file_table_update_index(file);
    return 0;
}

void open_file_cancel(struct open_file *file)
{
    save_cancel(&file->save);
    file_table_set_state(file, OPEN_IDLE);
    file_table_update_index(file);
}

void open_file_withdraw_spooled(struct open_file *file)
{
    if (!(file->save.event.flags & EVENT_UNNAMED))
        file->save.event.flags |= EVENT_SPOOLED;
    save_cancel(&file->save);
}

int open_file_synced(struct open_file *file, int fd)
{
    struct save *save = &file->save;
    AUTO_CLOSE int reader = save->state == SAVE_STAGED ? save_open_reader(save) : -EBADF;
    if (reader == -ENOENT)
        open_file_still_staged(file);
    open_file_note_other_writers(file, file_table_stream(fd));
    if (save->error || !save->place.allowed)
        return 0;
    int result = 0;
    switch (save->state) {
    case SAVE_UNCHANGED:
        break;
    case SAVE_STAGED:
        result = staged_save_sync(save, reader);
        file_table_update_index(file);
        break;
    case SAVE_CHANGING:
        in_place_synced(save);
        break;
    }
    return result;
}

/* Others may be meant to see a shared mapping's changes, so its file has its real name. */
void open_file_mapped(struct open_file *file, void *address)
{
    save_drop_running_hash(&file->save);
    file->spooled.may_begin = false;
    if (file->state != OPEN_SAVING)
        return;
    if (open_file_still_staged(file))
        staged_save_give_name(&file->save);
    file->save.changes.appends = file->may_continue = false;
    in_place_will_write_unseen(&file->save);
    if (!file->mapping) {
        file->mapping = address;
        file_table_add_holders(file, 1);
    }
    file_table_update_index(file);
}

bool open_file_is_unwritten(const struct open_file *file)
{
    return file->state == OPEN_SAVING && file->save.state != SAVE_CHANGING;
}

void open_file_renamed(struct open_file *file, const struct place *to)
{
    struct save *save = &file->save;
    enum open_file_state next = to->protection == PROTECTED ? OPEN_SAVING : OPEN_WATCHED;
    bool unwritten = open_file_is_unwritten(file);
    if (file->state == OPEN_SIDECAR ||
        (file->state != OPEN_SAVING && to->protection < IF_KNOWN_FORMAT))
        return;
    if (save_follow(save, to->path) < 0) {
        file_table_set_state(file, OPEN_IDLE);
        return;
    }
    file_table_set_state(file, next);
    save_drop_running_hash(save);
    if (unwritten)
        stamp_at(AT_FDCWD, to->path, &save->event.before);
    else if (next == OPEN_SAVING)
        in_place_has_begun(save, EVENT_SYNCED);
}

int open_file_redo_writes(struct open_file *file, int fd, uint64_t coming, int error)
{
    if (!error_is_no_room(error) || (file->state != OPEN_TEMP && (file->state != OPEN_SAVING ||
                                                                  file->save.state != SAVE_STAGED)))
        return error;
    open_file_note_other_writers(file, file_table_stream(fd));
    return save_redo_writes(&file->save, NULL, coming, fd, error);
}

void open_file_note_error(struct open_file *file, int error, const void *bytes)
{
    /* Not EINTR, EINVAL, EXDEV and the like, after which programs go on by another way. */
    bool lost = error_is_no_room(error) || error == -EIO || error == -EFBIG || error == -ESTALE ||
                error == -EROFS || error == -ENOTCONN || error == -ETIMEDOUT;
    if (lost && !file->save.error) {
        file->save.error = error;
        file->failed_bytes = bytes;
    }
}

/* stdio's writes reach no wrapper, but it allocates its buffer only when it is first used. */
void open_file_note_other_writers(struct open_file *file, FILE *stream)
{
    if (open_file_may_be_inherited(file) || (stream && __fbufsize(stream)))
        save_drop_running_hash(&file->save);
}

void open_file_note_streams(struct open_file *file)
{
    for (int fd = 0; (fd = file_table_next(fd)) >= 0; fd++)
        if (file_table_slot(fd)->file == file)
            open_file_note_other_writers(file, file_table_stream(fd));
}

int open_file_spooled_reader(const struct open_file *file)
{
    for (int fd = 0; (fd = file_table_next(fd)) >= 0; fd++)
        if (file_table_slot(fd)->file == file)
            return file_reopen_to_read(fd);
    return -EBADF;
}

void open_file_note_child(void)
{
    __atomic_add_fetch(&children, 1, __ATOMIC_RELAXED);
}

bool open_file_may_be_inherited(const struct open_file *file)
{
    return file->children != __atomic_load_n(&children, __ATOMIC_RELAXED);
}

uint64_t open_file_expected_size(uint64_t predecessor)
{
    return predecessor ? predecessor : __atomic_load_n(&largest_save, __ATOMIC_RELAXED);
}

void open_file_note_size(uint64_t bytes)
{
    if (bytes > __atomic_load_n(&largest_save, __ATOMIC_RELAXED))
        __atomic_store_n(&largest_save, bytes, __ATOMIC_RELAXED);
}
