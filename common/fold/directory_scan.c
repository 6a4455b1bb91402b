#include "fold/directory_scan.h"

#include "fold/live_files.h"
#include "frameworks/frameworks.h"
#include "save/data_sets.h"
#include "store/learned.h"
#include "store/place.h"
#include "sys/clock.h"
#include "sys/path.h"

#define STRAY_AFTER (24 * 3600 * SECOND)

struct walk {
    struct history *history;
    struct directory_scan *scanned;
    bool found_checkpoint;
};

static enum name_class class_of(const struct history *history, const char *path)
{
    AUTO_FREE char *whole = path_join(history->store.dir_path, path);
    return whole ? learned_class(history->store.dir_path, path_base(path), place_classify(whole))
                 : NAME_IGNORED;
}

static bool link_leads_to_checkpoint(const struct history *history, int folder, const char *name)
{
    AUTO_FREE char *target = NULL;
    return path_read_link(folder, name, &target) == 0 && *target != '/' &&
           (class_of(history, target) == NAME_CHECKPOINT ||
            place_step_folder(history->store.dir_path, target));
}

static int walk_folder(struct walk *walk, int folder, const char *below, bool in_step, int depth);

/* A step folder counts, with all that is in it, if it holds a checkpoint. */
static int walk_into(struct walk *walk, int parent, const char *path, bool in_step, int depth)
{
    const char *name = path_base(path);
    bool step = depth ? folder_classify(name, strlen(name)) >= FOLDER_NUMBER
                      : place_step_folder(walk->history->store.dir_path, name) > 0;
    const struct framework *nesting = framework_nesting_in(path, strcspn(path, "/"));
    bool on_the_way =
        depth ? step && nesting && str_starts(name, nesting->nested) : step || nesting;
    if (*name == '.' || depth > STEP_DEPTH_MAX || !(in_step || on_the_way))
        return 0;
    AUTO_CLOSE int folder = dir_open_at(parent, name);
    if (folder < 0 || file_exists_at(folder, STORE_NAME))
        return 0;
    strings *paths = &walk->scanned->paths;
    size_t before = paths->count;
    struct walk inner = {walk->history, walk->scanned, false};
    if (!track_now(history_track(walk->history, path)))
        TRY(strings_add(paths, path));
    TRY(walk_folder(&inner, folder, path, in_step || step, depth + 1));
    walk->found_checkpoint |= inner.found_checkpoint;
    while (!in_step && !inner.found_checkpoint && paths->count > before)
        free(paths->items[--paths->count]);
    return 0;
}

static int walk_folder(struct walk *walk, int folder, const char *below, bool in_step, int depth)
{
    struct history *history = walk->history;
    AUTO_STRINGS strings names = {0};
    int result = dir_list_at(folder, ".", &names);
    if (result != -EACCES && result != -ENOENT)
        TRY(result);
    VEC_EACH (name, &names) {
        AUTO_FREE char *path = path_join(below, *name);
        if (!path)
            return -ENOMEM;
        if (str_starts(*name, STAGED_PREFIX))
            TRY(strings_add(&walk->scanned->staged, path));
        const struct entry *known = track_now(history_track(history, path));
        walk->found_checkpoint |= known && known->type == ENTRY_FILE;
        struct stamp stamp;
        if ((known && known->type != ENTRY_FOLDER) || !path_is_versionable(path) ||
            stamp_at(folder, *name, &stamp) < 0)
            continue;
        if (S_ISDIR(stamp.mode)) {
            TRY(walk_into(walk, folder, path, in_step, depth));
            continue;
        }
        enum name_class class = depth && !in_step ? NAME_IGNORED : class_of(history, path);
        bool wanted =
            class == NAME_CHECKPOINT || class == NAME_COMPANION || (in_step && class > NAME_TEMP);
        if (S_ISLNK(stamp.mode) && class > NAME_TEMP)
            wanted |= link_leads_to_checkpoint(history, folder, *name);
        if (!wanted || !(S_ISREG(stamp.mode) || S_ISLNK(stamp.mode)) ||
            (!in_step && data_set_is_marked(&history->store, path)))
            continue;
        walk->found_checkpoint |=
            class == NAME_CHECKPOINT || framework_with(TRAIT_CHECKPOINT, *name);
        TRY(strings_add(&walk->scanned->paths, path));
    }
    return 0;
}

int directory_scan_make(struct history *history, bool missing_too, struct directory_scan *scanned)
{
    TRY(walk_folder(&(struct walk){history, scanned, false}, history->store.dir, "", false, 0));
    VEC_EACH (track, &history->tracks) {
        const struct entry *entry = track_now(*track);
        struct stamp stamp;
        if (!entry || live_stamp(history, (*track)->path, &stamp) < 0 ||
            (!stamp.mode && !missing_too))
            continue;
        bool same = entry->type == ENTRY_FOLDER
                        ? S_ISDIR(stamp.mode)
                        : stamp_unchanged(&stamp, &entry->stamp) && stamp.mode == entry->stamp.mode;
        if (!same)
            TRY(strings_add(&scanned->paths, (*track)->path));
    }
    strings_sort(&scanned->paths);
    return 0;
}

bool directory_has_checkpoints(const char *dir)
{
    AUTO_CLOSE int fd = dir_open_at(AT_FDCWD, dir);
    AUTO_DIRECTORY_SCAN struct directory_scan scanned = {0};
    struct history empty = {.store = {.dir_path = (char *)dir, .dir = fd, .root = -1}};
    struct walk walk = {&empty, &scanned, false};
    return walk_folder(&walk, fd, "", false, 0) == 0 && walk.found_checkpoint;
}

void directory_scan_free(struct directory_scan *scanned)
{
    strings_free(&scanned->paths);
    strings_free(&scanned->staged);
}

void remove_stray_staged_files(struct history *history, const struct directory_scan *scanned,
                               const struct logs *logs)
{
    VEC_EACH (path, &scanned->staged) {
        const char *name = path_base(*path), *tag = name + strlen(STAGED_PREFIX);
        struct process owner;
        struct stamp stamp;
        AUTO_CLOSE int folder = path_open_folder(history->store.dir, *path, false);
        if (!writer_id_parse(tag, &owner) || stamp_at(folder, name, &stamp) < 0 ||
            logs_have_open(logs, name))
            continue;
        bool draining = false;
        VEC_EACH (log, &logs->all)
            draining |= (*log)->spooled && process_equal(&(*log)->process, &owner);
        if (draining)
            continue;
        enum fate fate = fate_at_sight(&history->store, &owner, host_self());
        if (fate == FATE_DEAD || (fate == FATE_UNSURE && clock_age(stamp.mtime) > STRAY_AFTER))
            unlinkat(folder, name, 0);
    }
}
