#include "preload/spool/spooled_files.h"

#include "preload/file_table.h"
#include "preload/sidecars.h"
#include "preload/spool/going_direct.h"
#include "preload/spool/lost_changes.h"
#include "preload/spool/own_saves.h"
#include "preload/spool/spool_waits.h"
#include "save/completeness.h"
#include "spool/owners.h"
#include "spool/queuing.h"
#include "spool/spool_room.h"
#include "store/log/writer_log.h"
#include "sys/clock.h"
#include "sys/path.h"

/* A small text that is still written after this time is a log, which others want to follow. */
#define TEXT_OPEN_MAX (5 * SECOND)
#define BARE_SIZE_MAX (4 * KIB)

static int make_file(const struct spool *spool, struct spool_entry *entry, int flags)
{
    struct stat status;
    AUTO_CLOSE int folder = spool_folder(spool, SPOOL_FILES);
    TRY(folder);
    AUTO_CLOSE int fd =
        sys_result(openat(folder, entry->file, (flags & ~O_TRUNC) | O_CREAT | O_EXCL, entry->mode));
    TRY(fd);
    if (entry->before.mode)
        TRY(sys_result(fchmod(fd, entry->before.mode & 07777)));
    TRY(sys_result(fstat(fd, &status)));
    entry->made = status.st_mode & 07777;
    return TAKE(fd, -1);
}

int spooled_file_create(struct spool *spool, struct open_file *file, struct spool_entry *entry,
                        int flags)
{
    AUTO_FREE char *name = spool_file_name(entry);
    if (!(entry->file = name))
        return -ENOMEM;
    TRY(owner_introduce(spool));
    entry->flags |= SPOOLED_OPEN;
    entry->time = clock_wall();
    /* The drainer removes a file that it finds without an entry. */
    TRY(spool_lock(spool, true));
    AUTO_CLOSE int fd = make_file(spool, entry, flags);
    int result = fd < 0 ? fd : queue_put(spool->queue, spool->root, entry);
    spool_unlock(spool);
    entry->file = NULL;
    TRY(result);
    file->spooled =
        (struct spooled_file){entry->id, entry->flags, entry->mode, .made = entry->made};
    spool_waits_wake_drainer(spool);
    return TAKE(fd, -1);
}

static struct open_file *find_file(uint64_t id, const char *queued_as)
{
    for (int fd = 0; (fd = file_table_next(fd)) >= 0; fd++) {
        AUTO_OPEN_FILE struct open_file *file =
            file_table_state(fd) == OPEN_SPOOLED ? file_table_get(fd) : NULL;
        if (file && file->state == OPEN_SPOOLED && !file->spooled.nameless &&
            (queued_as ? file->spooled.queued.mode && str_equal(file->save.place.path, queued_as)
                       : file->spooled.id == id))
            return TAKE(file, NULL);
    }
    return NULL;
}

struct open_file *spooled_file_find(uint64_t id)
{
    return find_file(id, NULL);
}

struct open_file *spooled_file_find_queued(const char *path)
{
    return find_file(0, path);
}

void spooled_file_make_real(const char *path)
{
    AUTO_OPEN_FILE struct open_file *file = path ? spooled_file_find_queued(path) : NULL;
    if (file)
        going_direct(file, -1);
}

int spooled_file_open_by_name(const struct open_file *file)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    TRY(spool_open_locked(settings()->spool, false, &spool));
    const struct spool_entry *entry = queue_find(spool.queue, file->spooled.id);
    AUTO_FREE char *path = entry ? spool_file_path(&spool, entry) : NULL;
    return path ? file_open_regular(AT_FDCWD, path, NULL) : -ENOENT;
}

static bool await_room(struct open_file *file, uint64_t bytes)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    int64_t room = spool_open(settings()->spool, false, &spool);
    if (room == 0 && (room = spool_room_await(&spool, bytes)) >= 0) {
        file->room_assured = room - (int64_t)bytes;
        return true;
    }
    going_direct_tell(file->save.place.path, (int)room);
    return false;
}

static bool is_text(const struct open_file *file)
{
    return (file->spooled.flags & (SPOOLED_NAMED | SPOOLED_TEMP)) == SPOOLED_NAMED;
}

void spooled_file_will_write(struct open_file *file, uint64_t bytes)
{
    bytes = MIN(bytes, INT64_MAX / 4);
    if (file->spooled.nameless || file->save.error)
        return;
    bool stays =
        !file->spooled.queued.mode && !(file->spooled.flags & SPOOLED_RENAMING) &&
        !(is_text(file) && clock_read(CLOCK_MONOTONIC_COARSE) - file->opened > TEXT_OPEN_MAX) &&
        ((file->room_assured -= (int64_t)bytes) >= 0 || await_room(file, bytes));
    if (!stays)
        going_direct(file, -1);
}

bool spooled_file_make_room(struct open_file *file, uint64_t bytes)
{
    /* The disk has just shown that what it calls free is not. */
    return (!TAKE(file->spooled.met_full_disk, true) && await_room(file, MAX(bytes, MIB))) ||
           (!file->spooled.nameless && going_direct(file, -1) == 0);
}

/* A file that is written beside a save is a sidecar only if it is small. */
static bool is_too_big_for_text(const struct open_file *file, int reader)
{
    struct stat status;
    return is_text(file) && fstat(reader, &status) == 0 &&
           (uint64_t)status.st_size > (file->save.place.protection == IF_KNOWN_FORMAT
                                           ? BARE_SIZE_MAX
                                           : SIDECAR_SIZE_MAX) &&
           !file_is_known_format(reader);
}

int spooled_file_queue(struct spool *spool, struct open_file *file, struct spool_entry *entry,
                       int reader)
{
    struct save *save = &file->save;
    if (save_running_hash_covers(save, reader) && !(entry->flags & SPOOLED_GROWING)) {
        entry->hash = hasher_result(save->hasher);
        entry->flags |= SPOOLED_HASHED;
    }
    if (is_too_big_for_text(file, reader))
        entry->flags &= ~(SPOOLED_RECORDED | SPOOLED_MINOR);
    bool announced = (entry->flags & SPOOLED_RECORDED) ||
                     ((save->place.name != NAME_TEMP || is_text(file)) && store_exists(entry->dir));
    TRY(queuing_file(spool, entry, reader, announced));
    free(TAKE(save->hasher, NULL));
    own_saves_note(entry);
    lost_changes_note(entry, NULL);
    file->spooled.queued = entry->after;
    file->spooled.flags = entry->flags;
    save->event.number = 0; /* the announcement has taken its place */
    if (spool_entry_is_major(entry))
        sidecars_after_save();
    if (save->place.name == NAME_CHECKPOINT)
        open_file_note_size(entry->after.size);
    spool_waits_wake_drainer(spool);
    return 0;
}

/* As child_goes_on() in close_handler.c. Only a child can have it open by now. */
static bool is_left_to_child(const struct open_file *file, int reader)
{
    return open_file_may_be_inherited(file) && file_has_writers(reader) == 1 &&
           !(file->written &&
             completeness_check(reader, path_base(file->save.place.path)).verdict ==
                 VERDICT_COMPLETE);
}

/* The save protocol has the answer to a file that is in doubt. */
static bool is_in_doubt(struct spool *spool, const struct open_file *file, int reader)
{
    const struct save *save = &file->save;
    return save->error || (save->place.protection == PROTECTED &&
                           ((save->hasher && save->hashed && save->hashed < file->presize) ||
                            queuing_objection(spool, reader, save->place.path)));
}

enum occasion { AT_FSYNC, AT_RENAME, AT_CLOSE };

/* Fails if the file should go direct. */
static int queue_if_sound(struct open_file *file, int reader, enum occasion occasion)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    AUTO_ARENA struct arena texts = {0};
    struct spool_entry entry;
    TRY(reader);
    TRY(spool_open(settings()->spool, false, &spool));
    int result = spool_fetch(&spool, file->spooled.id, &entry, &texts);
    struct stat status;
    /* Another process has deleted it, which took its last name, or has given it its turn. */
    if (result == -ENOENT ? fstat(reader, &status) == 0 && (!status.st_nlink || !file->written) &&
                                file_exists_at(spool.root, FILE_QUEUE)
                          : result == 0 && entry.turn && stamp_still_fits(&entry.after, reader)) {
        open_file_withdraw_spooled(file);
        return file->spooled.nameless = true;
    }
    TRY(result);
    if (occasion == AT_CLOSE && is_left_to_child(file, reader))
        entry.flags |= SPOOLED_GROWING;
    if (entry.turn || !str_equal(entry.path, file->save.place.path) ||
        (entry.flags & SPOOLED_PLACEHOLDER) ||
        (!(entry.flags & SPOOLED_GROWING) && is_in_doubt(&spool, file, reader)))
        return -ECANCELED;
    return spooled_file_queue(&spool, file, &entry, reader);
}

void spooled_file_synced(struct open_file *file)
{
    if (file->spooled.nameless || file->spooled.queued.mode || (file->spooled.flags & SPOOLED_TEMP))
        return;
    AUTO_CLOSE int reader = open_file_spooled_reader(file);
    if (reader >= 0 && completeness_allows_now(reader, file->save.place.path) &&
        queue_if_sound(file, reader, AT_FSYNC) < 0)
        going_direct(file, reader);
}

void spooled_file_queue_now(struct open_file *file)
{
    AUTO_CLOSE int reader = open_file_spooled_reader(file);
    if (queue_if_sound(file, reader, AT_RENAME) < 0)
        going_direct(file, reader);
}

/* Since it got its turn. The drainer may be past seeing a change of mode. */
static bool has_changed(const struct open_file *file, int reader)
{
    struct stat status;
    struct stamp now = fstat(reader, &status) == 0 ? stamp_of(&status) : file->spooled.queued;
    return !stamp_unchanged(&now, &file->spooled.queued) || now.mode != file->spooled.queued.mode;
}

int spooled_file_finish(struct open_file *file, int reader)
{
    if (file->spooled.nameless ||
        (file->spooled.queued.mode ? !has_changed(file, reader)
                                   : queue_if_sound(file, reader, AT_CLOSE) >= 0))
        return 0;
    int result = going_direct(file, reader);
    if (result < 0)
        spooled_file_give_up(file, result);
    return result;
}

void spooled_file_give_up(struct open_file *file, int error)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    AUTO_ARENA struct arena texts = {0};
    struct spool_entry entry;
    struct save *save = &file->save;
    if (spool_open(settings()->spool, false, &spool) == 0 &&
        spool_fetch(&spool, file->spooled.id, &entry, &texts) == 0 && !entry.turn)
        spool_drop(&spool, &entry);
    if (error && (file->spooled.flags & SPOOLED_RECORDED)) {
        AUTO_WRITER_LOG struct writer_log log = writer_log_open(save->place.dir);
        save->event.path = save->place.relative;
        writer_log_add(&log, &save->event, EVENT_FAILED);
    } else {
        open_file_withdraw_spooled(file);
    }
    file->spooled.nameless = true;
}
