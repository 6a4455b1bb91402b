#include "rollback/fork/fork_extras.h"

#include "fold/live_files.h"
#include "store/learned.h"
#include "store/place.h"
#include "sys/notice.h"
#include "sys/path.h"

/* More than this many are a data set. */
#define UNPROTECTED_MAX 256

/* A stored remote would have the fork push to the original's place. */
static int copy_records(const struct store *from, const struct store *to, const char *name)
{
    AUTO_BUF struct buf text = {0}, decoded = {0}, kept = {0};
    int loaded = file_load_at(from->root, name, MIB, &text);
    if (loaded < 0)
        return error_is_trouble(loaded) ? loaded : 0;
    buf_add(&decoded, buf_text(&text), text.length);
    TRY(decoded.error);
    struct record_reader reader = {.text = decoded.data, .length = decoded.length};
    for (struct record record; record_next(&reader, &record);)
        if (!str_equal(record.type, "remote"))
            buf_add(&kept, text.data + record.offset, reader.offset - record.offset);
    return store_put_file(to, to->root, name, &kept);
}

static int copy_settings(const struct store *from, const struct store *to)
{
    AUTO_STRINGS strings names = {0};
    TRY(store_list(from, ".", &names));
    VEC_EACH (name, &names)
        if (str_equal(*name, "config") || str_starts(*name, "model-") ||
            str_starts(*name, "steps-") || str_starts(*name, "dataset-"))
            TRY(copy_records(from, to, *name));
    return 0;
}

static int copy_file(int from, const struct stat *status, const struct history *fork,
                     const char *path)
{
    struct access access;
    AUTO_CLOSE int folder = path_open_folder(fork->store.dir, path, false);
    TRY(folder);
    AUTO_CLOSE int to = file_open_at(folder, path_base(path), O_WRONLY | O_CREAT | O_EXCL, 0600);
    TRY(to);
    TRY(file_copy(from, to));
    TRY(access_of(from, &access));
    access_apply(to, &access);
    futimens(to, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, status->st_mtim});
    return file_close_written(&to);
}

/* A path of the fork's as the original spells it. */
static char *original_path(const struct history *original, const char *path)
{
    return path_join(original->scope ? original->scope : "", path);
}

static int take_unprotected(struct fork_request *request, const struct history *fork,
                            const char *path, const char *target)
{
    const struct history *original = request->history;
    AUTO_FREE char *own = original_path(original, path);
    AUTO_FREE char *whole = own ? path_join(original->store.dir_path, own) : NULL;
    if (!whole)
        return -ENOMEM;
    if (*path_base(path) == '.' || history_track(original, own) || str_equal(whole, target) ||
        file_exists_at(fork->store.dir, path))
        return 0;
    struct stat status;
    enum name_class class =
        learned_class(original->store.dir_path, path_base(path), place_classify(whole));
    bool wanted = class > NAME_TEMP && class < NAME_CHECKPOINT &&
                  request->unprotected.count < UNPROTECTED_MAX;
    AUTO_CLOSE int fd = wanted ? live_open(original, own, &status) : -ENOENT;
    if (error_is_trouble(fd))
        return fd;
    if (fd < 0 || (uint64_t)status.st_size > SIDECAR_SIZE_MAX)
        return strings_add(&request->left_out, path);
    TRY(copy_file(fd, &status, fork, path));
    return strings_add(&request->unprotected, path);
}

static int look_into(struct fork_request *request, const struct history *fork, const char *folder,
                     const char *target)
{
    AUTO_STRINGS strings names = {0};
    AUTO_FREE char *own = original_path(request->history, *folder ? folder : ".");
    int listed = own ? dir_list_at(request->history->store.dir, own, &names) : -ENOMEM;
    if (error_is_trouble(listed))
        return listed;
    VEC_EACH (name, &names) {
        AUTO_FREE char *path = path_join(folder, *name);
        TRY(path ? take_unprotected(request, fork, path, target) : -ENOMEM);
    }
    return 0;
}

int fork_extras_copy(struct fork_request *request, const struct history *fork,
                     const struct tree *tree, const char *path)
{
    TRY(copy_settings(&request->history->store, &fork->store));
    TRY(look_into(request, fork, "", path));
    VEC_EACH (entry, &tree->entries)
        if ((*entry)->type == ENTRY_FOLDER)
            TRY(look_into(request, fork, (*entry)->track->path, path));
    return 0;
}

/* As a pointer to the newest checkpoint may, by an absolute path. */
static bool names_the_original(const struct fork_request *request, const struct history *fork,
                               const char *path)
{
    AUTO_BUF struct buf text = {0};
    AUTO_FREE char *folder = str_format("%s/", request->history->store.dir_path);
    AUTO_CLOSE int fd =
        name_classify(path_base(path)) <= NAME_COMPANION ? live_open(fork, path, NULL) : -1;
    if (fd < 0 || !folder || file_load_fd(fd, 0, SIDECAR_SIZE_MAX, &text) < 0 ||
        !strstr(buf_text(&text), folder))
        return false;
    notice(NOTICE_WARNING, "'%s' names files of the original: change it if a resume follows it",
           path);
    return true;
}

static void warn_of_pointers(const struct fork_request *request, const struct history *fork,
                             const struct tree *tree)
{
    VEC_EACH (entry, &tree->entries)
        if (names_the_original(request, fork, (*entry)->track->path))
            return;
    VEC_EACH (path, &request->unprotected)
        if (names_the_original(request, fork, *path))
            return;
}

/* Files in the step folders of a directory such as runs/2 are taken to be those of `runs`. */
static void warn_of_name(const struct fork_request *request, const struct tree *tree,
                         const char *path)
{
    VEC_EACH (entry, &tree->entries) {
        if (!entry_is_checkpoint(*entry))
            continue;
        AUTO_PLACE struct place place = {0};
        AUTO_FREE char *whole = path_join(path, (*entry)->track->path);
        if (whole && place_find(AT_FDCWD, whole, 0, &place) == 0 && place.allowed &&
            path_below(place.dir, path))
            notice(NOTICE_WARNING,
                   "'%s' is named like a step, so new saves in it would join the history of '%s': "
                   "rename it, or train with CKPTSAFE_DIR set to it",
                   request->to, place.dir);
        return;
    }
}

void fork_extras_warn(const struct fork_request *request, const struct history *fork,
                      const struct tree *tree, const char *path)
{
    const strings *left_out = &request->left_out;
    if (left_out->count)
        notice(NOTICE_WARNING,
               "'%s'%s is no part of v%u, and was left out: copy what a resume needs",
               left_out->items[0], left_out->count > 1 ? ", among others," : "",
               request->version->number);
    warn_of_pointers(request, fork, tree);
    warn_of_name(request, tree, path);
}
