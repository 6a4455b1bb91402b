#include "save/folder_rename.h"

#include "frameworks/frameworks.h"
#include "save/commit.h"
#include "save/event_batch.h"
#include "save/file_looks.h"
#include "save/name_changes.h"
#include "store/space/history_index.h"
#include "store/space/removed_dirs.h"
#include "sys/notice.h"
#include "sys/path.h"

#define ENTRIES_MAX 100000
#define FILES_LOOKED_AT 32

/* What a folder holds, as paths below it. A folder comes before what is in it. */
struct contents_list {
    strings files, folders;
    strings found; /* the files that only their looks show to be checkpoints */
    bool has_checkpoint;
    unsigned flags; /* for the events of its files */
};

/* The first that this process wrote in the latest temp folder. Whoever takes it out owns it. */
static char *first_staged;

static char *swap_first_staged(char *path)
{
    return __atomic_exchange_n(&first_staged, path, __ATOMIC_ACQ_REL);
}

void folder_note_staged_file(const struct place *place)
{
    AUTO_FREE char *first = swap_first_staged(NULL);
    size_t length = place->relative - place->path + strcspn(place->relative, "/") + 1;
    bool same_folder = first && strncmp(first, place->path, length) == 0;
    free(swap_first_staged(same_folder ? TAKE(first, NULL) : strdup(place->path)));
}

static bool has_lost_a_file(const char *folder)
{
    AUTO_FREE char *first = swap_first_staged(NULL);
    return first && path_below(folder, first) && !file_exists_at(AT_FDCWD, first);
}

static void list_free(struct contents_list *list)
{
    strings_free(&list->files);
    strings_free(&list->folders);
    strings_free(&list->found);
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
        if (S_ISDIR(stamp.mode) && **name != '.' && depth < STEP_DEPTH_MAX) {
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

/* Where no name says checkpoint, the files' looks may. A step folder's name vouches for any. */
static void find_by_looks(const char *top, bool is_step, struct contents_list *list)
{
    for (size_t i = 0; !list->has_checkpoint && i < MIN(list->files.count, FILES_LOOKED_AT); i++) {
        const char *name = list->files.items[i];
        AUTO_FREE char *path = path_join(top, name);
        enum looks looks =
            path && !path_says_data(name) ? file_looks_at(path, path_base(name)) : LOOKS_ORDINARY;
        if (looks == LOOKS_MODEL || (looks && (is_step || name_speaks_of_model(name))))
            strings_add(&list->found, name);
    }
    list->has_checkpoint |= list->found.count > 0;
}

/* `name` is the file's in the list. */
static unsigned flags_for(const struct contents_list *list, const char *name, const char *path)
{
    return place_classify(path) == NAME_CHECKPOINT || strings_have(&list->found, name)
               ? 0
               : EVENT_MINOR;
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
            event_batch_save(&batch, path, flags_for(list, *name, file) | list->flags, fd, file);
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
            if (!path || (flags_for(list, *name, path) != 0) != pass ||
                place_find(AT_FDCWD, path, 0, &place) < 0)
                continue;
            if (!pass && place.allowed && strings_have(&list->found, *name))
                place_take_for_checkpoint(&place);
            name_change_record(&place, flags_for(list, *name, path) | list->flags);
        }
    return 0;
}

static int make_no_call(void *context)
{
    (void)context;
    return 0;
}

void folder_take_in(const char *path)
{
    AUTO_PLACE struct place place = {0};
    CLEANUP(list_free) struct contents_list list = {.flags = EVENT_WHOLE | EVENT_BLIND};
    if (place_find(AT_FDCWD, path, PLACE_FOLDER, &place) < 0 || place.folder < FOLDER_STEP ||
        list_contents(path, "", 0, &list) < 0)
        return;
    find_by_looks(path, true, &list);
    if (list.has_checkpoint)
        arrive_as_step(&place, &place, &list, (struct program_call){make_no_call, NULL});
}

static int record_arrival(const struct place *from, const struct place *to,
                          struct contents_list *list, struct program_call call)
{
    if (!to->allowed || to->folder == FOLDER_TEMP)
        return program_call_make(call);
    bool staged_step = from->folder == FOLDER_TEMP && strpbrk(path_base(to->path), "0123456789") &&
                       !path_says_data(to->path);
    find_by_looks(from->path, to->folder >= FOLDER_STEP || staged_step, list);
    if (!list->has_checkpoint)
        return program_call_make(call);
    list->flags = has_lost_a_file(from->path) ? 0 : EVENT_WHOLE;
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
            event_batch_delete(&batch, path, flags_for(&list, *name, path));
    }
    event_batch_delete(&batch, from->relative, EVENT_MINOR);
    event_batch_sync(&batch);
    return event_batch_end(&batch, record_arrival(from, to, &list, call));
}
