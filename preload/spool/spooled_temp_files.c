#include "preload/spool/spooled_temp_files.h"

#include "preload/file_table.h"
#include "preload/sidecars.h"
#include "preload/spool/going_direct.h"
#include "preload/spool/spool_waits.h"
#include "preload/spool/spooled_files.h"
#include "preload/subcommands.h"
#include "preload/temp_files.h"
#include "save/commit.h"
#include "save/completeness.h"
#include "save/data_sets.h"
#include "spool/queuing.h"
#include "spool/spool_room.h"
#include "spool/unseen_renames.h"
#include "store/log/launcher.h"
#include "sys/path.h"

static bool is_wanted(const struct open_file *file)
{
    const struct place *place = &file->save.place;
    if (file->written || file->presize || file->holders != 1)
        return false;
    if (place->folder == FOLDER_TEMP)
        return place->has_store || !launcher_has_other_ranks();
    return place->has_store ||
           !(writer_log_is_impossible_in(place->dir) || data_set_surrounds(place, ".safetensors"));
}

static int move_to_spool(struct open_file *file, int fd, uint64_t size)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    struct stat status;
    if (!spool_waits_open(&spool))
        return -ENOENT;
    TRY(sys_result(fstat(fd, &status)));
    subcommands_recover(&file->save.place);
    TRY(spool_room_await_turn(&spool, file->save.place.dir));
    int64_t room = spool_room_await(&spool, size);
    if (room < 0)
        going_direct_tell(file->save.place.path, (int)room);
    TRY(room);
    struct spool_entry entry = queuing_entry(SPOOL_SAVE, &file->save.place);
    entry.flags = SPOOLED_PLACEHOLDER | SPOOLED_TEMP;
    entry.mode = status.st_mode & 07777;
    AUTO_CLOSE int own =
        spooled_file_create(&spool, file, &entry, (fcntl(fd, F_GETFL) & O_ACCMODE) | O_CLOEXEC);
    TRY(own);
    struct event_tag tag = spool_entry_tag(&entry);
    int result = placeholder_write(fd, &tag);
    if (result < 0 || (result = sys_result(fstat(own, &status))) < 0 ||
        (result = sys_result(dup3(own, fd, fcntl(fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0))) < 0) {
        spooled_file_give_up(file, 0);
        return ftruncate(fd, 0) < 0 ? last_error() : result;
    }
    file->inode = status.st_ino;
    file->room_assured = room;
    file->save.kept.keeps = false;
    file_table_set_state(file, OPEN_SPOOLED);
    return 0;
}

void spooled_temp_file_begin(struct open_file *file, int fd, uint64_t size)
{
    const struct place *place = &file->save.place;
    /* One that stays where it is must not be renamed ahead of what waits. */
    if (size && place->allowed && temp_file_is_renamed_unseen(path_base(place->path)) &&
        (!is_wanted(file) || move_to_spool(file, fd, size) < 0))
        spool_waits_for_directory(place->dir);
}

/* The event lets another host undo the rename, should this one be lost just then. */
static int log_placeholder(struct open_file *file, const struct event_tag *tag)
{
    struct save *save = &file->save;
    if (save->place.folder == FOLDER_TEMP)
        return 0;
    sidecars_before_save(&save->place);
    AUTO_WRITER_LOG struct writer_log log = writer_log_open(save->place.dir);
    save->event = (struct event){
        .path = save->place.relative, .flags = EVENT_UNNAMED | EVENT_BLIND, .link = tag->text};
    writer_log_begin(&log, &save->event);
    save->event.flags &= ~EVENT_BACKGROUND;
    writer_log_add(&log, &save->event, EVENT_OPEN);
    save->event.link = NULL;
    writer_log_sync_before_naming(&log);
    return log.error;
}

static int ready_for_rename(struct open_file *file, int reader)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    AUTO_ARENA struct arena texts = {0};
    struct spool_entry entry;
    TRY(reader);
    if (!completeness_check(reader, NULL).presized)
        return -ECANCELED;
    /* safetensors does not look at what its close returns. */
    if (settings()->spool_synced)
        TRY(file_sync(reader));
    TRY(spool_open(settings()->spool, false, &spool));
    TRY(spool_fetch(&spool, file->spooled.id, &entry, &texts));
    file->spooled.flags |= SPOOLED_RENAMING;
    TRY(unseen_rename_begin(&spool, &entry));
    struct event_tag tag = spool_entry_tag(&entry);
    return log_placeholder(file, &tag);
}

void spooled_temp_file_written(struct open_file *file)
{
    if (file->written < file->presize || (file->spooled.flags & SPOOLED_RENAMING))
        return;
    AUTO_CLOSE int reader = open_file_spooled_reader(file);
    /* The rename must then fail: nothing may be there to put back. */
    if (ready_for_rename(file, reader) < 0 && going_direct(file, reader) < 0)
        unlink(file->save.place.path);
}

/* The file stands at its target from now on, as an open entry like any other. */
static int take_name(struct open_file *file, struct spool_entry *entry, const char *path)
{
    AUTO_PLACE struct place place = {0};
    struct save *save = &file->save;
    TRY(place_find(AT_FDCWD, path, 0, &place));
    if (!place.allowed)
        return -ECANCELED;
    TRY(stamp_at(AT_FDCWD, path, &entry->before));
    bool recorded =
        place.protection >= IF_KNOWN_FORMAT && !data_set_includes(&place, &entry->before);
    entry->began = save->event.began;
    save_cancel(save);
    place_free(&save->place);
    save->place = TAKE(place, (struct place){0});
    entry->path = save->place.path;
    entry->dir = save->place.dir;
    entry->made = 0; /* a temp file has its own mode, and nothing of its target's */
    entry->flags = recorded ? (entry->flags & ~SPOOLED_TEMP) | SPOOLED_RECORDED : entry->flags;
    return 0;
}

/* Until this is done the target has no checkpoint, so one error does not end it. */
static int undo_rename(const char *temp, const struct event_tag *tag, struct placeholder_fate *fate)
{
    int result = placeholder_undo(temp, tag, fate);
    struct placeholder_fate again;
    if (result == 0)
        return 0;
    result = placeholder_undo(temp, tag, &again);
    if (!fate->path)
        *fate = again;
    else
        free(again.path);
    return result;
}

int spooled_temp_file_finish(struct open_file *file, int reader)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    AUTO_ARENA struct arena texts = {0};
    struct placeholder_fate fate = {0};
    struct spool_entry entry = queuing_entry(SPOOL_SAVE, &file->save.place);
    struct event_tag tag = event_tag(entry.owner, file->spooled.id);
    struct stat status;
    int result = undo_rename(entry.path, &tag, &fate);
    AUTO_FREE char *path = fate.path;
    if (result < 0 || !path) {
        if (result < 0) /* its entry and its event stay open, for whoever comes after us */
            notice(NOTICE_LOSS, "a save in '%s' failed: %s", entry.dir, strerror(-result));
        else
            spooled_file_give_up(file, 0);
        file->spooled.nameless = true;
        return result;
    }
    if (fstat(reader, &status) == 0 && (status.st_mode & 07777) == file->spooled.made)
        fchmod(reader, fate.mode & 07777);
    file->spooled.made = 0;
    bool found = spool_open(settings()->spool, false, &spool) == 0 &&
                 spool_fetch(&spool, file->spooled.id, &entry, &texts) == 0;
    if (found && !str_equal(path, entry.path) && !file->save.error &&
        take_name(file, &entry, path) == 0 && spooled_file_queue(&spool, file, &entry, reader) == 0)
        return 0;
    if ((result = going_direct_as(file, reader, path)) == 0)
        return 0;
    spooled_file_give_up(file, result);
    if (temp_file_is_renamed_unseen(path_base(path)))
        unlink(path);
    return result;
}
