#include "save/folder_rename.h"

#include "frameworks/frameworks.h"
#include "save/commit.h"
#include "save/event_batch.h"
#include "save/name_changes.h"
#include "store/space/history_index.h"
#include "store/space/removed_dirs.h"
#include "sys/notice.h"
#include "sys/path.h"

#define DEPTH_MAX 8
#define ENTRIES_MAX 100000

/* What a folder holds, as paths below it. A folder comes before what is in it. */
struct contents_list {
    strings files, folders;
    bool has_checkpoint;
};

static void list_free(struct contents_list *list)
{
    strings_free(&list->files);
    strings_free(&list->folders);
}

static int list_contents(const char *top, const char *below, int depth, struct contents_list *list)
{
    AUTO_STRINGS strings names = {0};
    AUTO_FREE char *folder = path_join(top, below);
    if (!folder)
        return -ENOMEM;
    TRY(dir_list_at(AT_FDCWD, folder, &names));
    VEC_EACH (name, &names) {
        AUTO_FREE char *path = path_join(below, *name);
        AUTO_FREE char *whole = path_join(folder, *name);
        struct stamp stamp;
        if (!path || !whole)
            return -ENOMEM;
        TRY(stamp_at(AT_FDCWD, whole, &stamp));
        enum name_class class = place_classify(whole);
        if (S_ISDIR(stamp.mode) && **name != '.' && depth < DEPTH_MAX) {
            TRY(strings_add(&list->folders, path));
            TRY(list_contents(top, path, depth + 1, list));
        } else if (S_ISREG(stamp.mode) && class > NAME_TEMP) {
            if (list->files.count >= ENTRIES_MAX)
                return -E2BIG;
            TRY(strings_add(&list->files, path));
            list->has_checkpoint |=
                class == NAME_CHECKPOINT || framework_with(TRAIT_CHECKPOINT, *name);
        }
    }
    return 0;
}

static unsigned flags_for(const char *path)
{
    return place_classify(path) == NAME_CHECKPOINT ? 0 : EVENT_MINOR;
}

static int sync_contents(const char *top, const struct contents_list *list, bool files_too)
{
    AUTO_CLOSE int folder = dir_open_at(AT_FDCWD, top);
    TRY(folder);
    for (size_t i = 0; files_too && i < list->files.count; i++) {
        AUTO_CLOSE int fd = file_open_regular(folder, list->files.items[i], NULL);
        if (fd >= 0)
            TRY(file_sync(fd));
    }
    VEC_EACH (name, &list->folders)
        TRY(dir_sync_at(folder, *name));
    return file_sync(folder);
}

static int arrive_as_step(const struct place *from, const struct place *to,
                          const struct contents_list *list, struct program_call call)
{
    AUTO_EVENT_BATCH struct event_batch batch = event_batch_open(to->dir);
    event_batch_folder(&batch, to->relative);
    VEC_EACH (name, &list->folders) {
        AUTO_FREE char *path = path_join(to->relative, *name);
        if (path)
            event_batch_folder(&batch, path);
    }
    VEC_EACH (name, &list->files) {
        AUTO_FREE char *path = path_join(to->relative, *name);
        AUTO_FREE char *file = path_join(from->path, *name);
        AUTO_CLOSE int fd = path && file ? file_open_regular(AT_FDCWD, file, NULL) : -1;
        if (fd >= 0)
            event_batch_save(&batch, path, flags_for(file) | EVENT_WHOLE, fd, file);
    }
    if (!batch.error)
        batch.error = sync_contents(from->path, list, false);
    return event_batch_commit(&batch, to->path, call);
}

/* The folder becomes a checkpoint directory, which has no store until it has its name. */
static int arrive_as_directory(const struct place *from, const struct place *to,
                               const struct contents_list *list, struct program_call call)
{
    int result = sync_contents(from->path, list, true);
    if (result < 0)
        return commit_report_unsynced(to->path, result);
    TRY(program_call_make(call));
    for (int pass = 0; pass < 2; pass++)
        VEC_EACH (name, &list->files) {
            AUTO_PLACE struct place place = {0};
            AUTO_FREE char *path = path_join(to->path, *name);
            /* Checkpoints first: they make the store that the others need. */
            if (path && (flags_for(path) != 0) == pass &&
                place_find(AT_FDCWD, path, 0, &place) == 0)
                name_change_record(&place, flags_for(path) | EVENT_WHOLE);
        }
    return 0;
}

static int record_arrival(const struct place *from, const struct place *to,
                          const struct contents_list *list, struct program_call call)
{
    if (!to->allowed || to->folder == FOLDER_TEMP || !list->has_checkpoint)
        return program_call_make(call);
    if (to->folder >= FOLDER_NUMBER)
        return arrive_as_step(from, to, list, call);
    return from->folder == FOLDER_TEMP ? arrive_as_directory(from, to, list, call)
                                       : program_call_make(call);
}

int folder_rename(const struct place *from, const struct place *to, struct program_call call)
{
    if (removed_dir_is_only_ours(to->path) && !str_equal(from->path, to->path))
        removed_dir_put_aside(to->path);
    bool leaves = from->allowed && from->has_store && from->folder >= FOLDER_NUMBER;
    CLEANUP(list_free) struct contents_list list = {0};
    /* A folder with a store of its own takes its history along. */
    if ((!leaves && from->folder != FOLDER_TEMP && to->folder < FOLDER_NUMBER) ||
        (from->has_store && !*from->relative)) {
        TRY(program_call_make(call));
        if (from->has_store && !*from->relative && to->allowed)
            history_index_add(to->path);
        return 0;
    }
    int result = list_contents(from->path, "", 0, &list);
    if (result < 0) {
        notice(NOTICE_WARNING, "'%s' is not protected: cannot list it: %s", to->path,
               strerror(-result));
        return program_call_make(call);
    }
    if (!leaves)
        return record_arrival(from, to, &list, call);
    AUTO_EVENT_BATCH struct event_batch batch = event_batch_open(from->dir);
    VEC_EACH (name, &list.files) {
        AUTO_FREE char *path = path_join(from->relative, *name);
        if (path)
            event_batch_delete(&batch, path, flags_for(path));
    }
    event_batch_delete(&batch, from->relative, EVENT_MINOR);
    event_batch_sync(&batch);
    return event_batch_end(&batch, record_arrival(from, to, &list, call));
}
