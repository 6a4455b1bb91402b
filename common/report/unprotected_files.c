#include "report/unprotected_files.h"

#include "fold/live_files.h"
#include "save/data_sets.h"
#include "sys/path.h"

#define DEPTH_MAX 6

static const struct wording *why_unprotected(const struct history *history, const char *path,
                                             const struct place *place)
{
    static const struct wording
        EXCLUDED = {"excluded", "a setting, or the folder that it lies in, keeps ckptsafe out"},
        IGNORED = {"ignored",
                   "its name is that of a log, a lock, a database, media or source code"},
        TEMP = {"temp", "it is a program's temp file, which is taken in when it is renamed"},
        DATA = {"data-set", "files like it were taken for a data set; CKPTSAFE_DIR overrules that"},
        SIDECAR = {"sidecar", "it is a text that was not written within 5 s of a checkpoint"},
        UNKNOWN = {"unknown", "neither its name nor its format is a checkpoint's; CKPTSAFE_INCLUDE "
                              "would protect it"},
        UNSEEN = {"unseen", "no protected program has saved it; `ckptsafe commit` takes it in"};
    AUTO_CLOSE int fd = live_open(history, path, NULL);
    if (!place->allowed)
        return &EXCLUDED;
    if (place->name <= NAME_TEMP || place->folder == FOLDER_TEMP)
        return place->name == NAME_IGNORED ? &IGNORED : &TEMP;
    if (place->protection == IF_NEAR_A_SAVE)
        return &SIDECAR;
    if (!place_covers(place, fd))
        return &UNKNOWN;
    return data_set_is_marked(&history->store, path) ? &DATA : &UNSEEN;
}

static int list_at(const struct history *history, const char *path, int depth, size_t most,
                   unprotected_files *files)
{
    AUTO_FREE char *whole = path_join(history->store.dir_path, path);
    AUTO_STRINGS strings names = {0};
    AUTO_PLACE struct place place = {0};
    struct stamp stamp;
    if (!whole)
        return -ENOMEM;
    TRY(stamp_at(AT_FDCWD, whole, &stamp));
    if (S_ISDIR(stamp.mode) && depth < DEPTH_MAX && (!*path || !store_exists(whole)))
        dir_list_at(AT_FDCWD, whole, &names);
    VEC_EACH (name, &names) {
        if (files->count >= most || name_is_ours(*name) || str_equal(*name, ".git"))
            continue;
        AUTO_FREE char *below = path_join(path, *name);
        if (!below)
            return -ENOMEM;
        TRY(list_at(history, below, depth + 1, most, files));
    }
    if (!S_ISREG(stamp.mode) || track_now(history_track(history, path)))
        return 0;
    TRY(place_find(AT_FDCWD, whole, 0, &place));
    TRY(VEC_PUSH(files, (struct unprotected){NULL, why_unprotected(history, path, &place)}));
    return (VEC_LAST(files)->path = strdup(path)) ? 0 : -ENOMEM;
}

int unprotected_list(const struct history *history, const char *below, size_t most,
                     unprotected_files *files)
{
    int result =
        *below && !path_is_versionable(below) ? 0 : list_at(history, below, 0, most, files);
    return result == -EACCES || result == -ENOENT ? 0 : result;
}

void unprotected_free(unprotected_files *files)
{
    VEC_EACH (file, files)
        free(file->path);
    VEC_FREE(files);
}
