#include "preload/temp_files.h"

#include "preload/sidecars.h"
#include "preload/subcommands.h"
#include "save/commit.h"
#include "save/completeness.h"
#include "save/data_sets.h"
#include "save/first_saves.h"
#include "save/name_changes.h"
#include "sys/notice.h"
#include "sys/path.h"

bool temp_file_is_renamed_unseen(const char *name)
{
    return str_starts(name, ".tmp") && strlen(name) == 10;
}

/* Any of these may be the one that the temp file replaces. */
static void hold_neighbours(const struct place *temp)
{
    static uint64_t last_folder;
    AUTO_FREE char *folder = path_folder(temp->path);
    uint64_t key = folder ? hash64(folder, strlen(folder)) ^ getpid() : 0;
    AUTO_STRINGS strings names = {0};
    if (!folder || __atomic_exchange_n(&last_folder, key, __ATOMIC_RELAXED) == key)
        return;
    dir_list_at(AT_FDCWD, folder, &names);
    VEC_EACH (name, &names) {
        AUTO_PLACE struct place place = {0};
        AUTO_FREE char *path = path_join(folder, *name);
        if (!path || place_classify(path) != NAME_CHECKPOINT ||
            place_find(AT_FDCWD, path, 0, &place) < 0)
            continue;
        AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, NULL);
        if (str_ends(*name, ".safetensors") || completeness_check(fd, *name).presized)
            name_change_note_found(&place);
    }
}

int temp_file_written(struct open_file *file, int fd)
{
    struct save *save = &file->save;
    if (!file->presize || file->written < file->presize || save->event.number ||
        save->place.folder == FOLDER_TEMP)
        return 0;
    file->presize = 0;
    AUTO_CLOSE int reader = save_open_reader(save);
    if (!completeness_check(reader, NULL).presized)
        return 0;
    if (!save->place.has_store && data_set_surrounds(&save->place, ".safetensors"))
        return 0; /* its name will decide */
    subcommands_recover(&save->place);
    sidecars_before_save(&save->place);
    hold_neighbours(&save->place);
    AUTO_WRITER_LOG struct writer_log log = writer_log_open(save->place.dir);
    save->event =
        (struct event){.path = save->place.relative, .flags = EVENT_UNNAMED | EVENT_BLIND};
    const struct hash *hash = save_use_running_hash(save, reader) ? &save->event.hash : NULL;
    commit_record(&log, &save->event, reader, save->place.path);
    int result = save_redo_writes(save, hash, 0, fd, commit_sync_data(&save->event, fd));
    if (result < 0) {
        notice(NOTICE_LOSS, "a save in '%s' failed: cannot sync it: %s", save->place.dir,
               strerror(-result));
        writer_log_add(&log, &save->event, EVENT_CANCELLED);
        save->event = (struct event){0};
        return result;
    }
    writer_log_sync_before_naming(&log);
    return 0;
}

void temp_file_closed(struct open_file *file, const char *now)
{
    struct save *save = &file->save;
    AUTO_PLACE struct place place = {0};
    struct stamp stamp = {0};
    if (now && save->hasher)
        lost_writes_note_closed(now, hasher_result(save->hasher), save->hashed);
    bool renamed = now && !str_equal(now, save->place.path) &&
                   place_find(AT_FDCWD, now, 0, &place) == 0 && place.allowed &&
                   stamp_at(AT_FDCWD, now, &stamp) == 0;
    bool as_recorded = renamed && save->event.number && place.protection >= IF_KNOWN_FORMAT &&
                       str_equal(place.dir, save->place.dir) &&
                       stamp_unchanged(&stamp, &save->event.after);
    if (!as_recorded || data_set_includes(&place, NULL)) {
        save_cancel(save);
        if (renamed && !as_recorded)
            name_change_record(&place, 0);
        return;
    }
    AUTO_WRITER_LOG struct writer_log log = writer_log_open(place.dir);
    save->event.path = place.relative;
    save->event.flags &= ~EVENT_UNNAMED;
    first_saves_note(&log, &save->event, place.path);
    commit_sync_name(&save->event, place.dir, place.path);
    writer_log_add(&log, &save->event, EVENT_DONE);
    sidecars_after_save();
}
