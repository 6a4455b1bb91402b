#include "store/space/removed_dirs.h"

#include "store/names.h"
#include "store/space/discard.h"
#include "store/space/history_index.h"
#include "store/staged_names.h"
#include "sys/access.h"
#include "sys/clock.h"
#include "sys/disk.h"
#include "sys/file.h"
#include "sys/nfs.h"
#include "sys/notice.h"
#include "sys/path.h"
#include "sys/room.h"

#include <stdio.h>

#define NESTED_MAX 32
#define TRIES_MAX 8

bool path_is_temp_root(const char *dir)
{
    const char *chosen = getenv("TMPDIR");
    AUTO_FREE char *real = chosen ? realpath(chosen, NULL) : NULL;
    return str_equal(dir, "/tmp") || str_equal(dir, "/var/tmp") || (real && str_equal(dir, real));
}

bool removed_dir_is_only_ours(const char *dir)
{
    AUTO_STRINGS strings names = {0};
    AUTO_CLOSE int folder = dir_open_at(AT_FDCWD, dir);
    if (folder < 0 || dir_list_at(folder, ".", &names) < 0)
        return false;
    bool any = false;
    VEC_EACH (name, &names) {
        if (nfs_name_is_of_deleted_file(*name))
            continue;
        if (!name_is_ours(*name) || staged_name_is_anothers(folder, *name))
            return false;
        any = true;
    }
    return any;
}

static int list_nested(const char *parent, int depth, removed_runs *runs)
{
    AUTO_STRINGS strings names = {0};
    AUTO_FREE char *trash = path_join(parent, REMOVED_NAME);
    if (!trash || dir_list_at(AT_FDCWD, trash, &names) == -ENOMEM)
        return -ENOMEM;
    VEC_EACH (name, &names) {
        struct stat folder, store;
        AUTO_FREE char *path = path_join(trash, *name);
        AUTO_FREE char *store_path = path ? path_join(path, STORE_NAME) : NULL;
        if (!store_path)
            return -ENOMEM;
        if (lstat(path, &folder) < 0 || !S_ISDIR(folder.st_mode))
            continue;
        size_t before = runs->count;
        bool has_store = lstat(store_path, &store) == 0;
        if (depth < NESTED_MAX)
            TRY(list_nested(path, depth + 1, runs));
        if (!has_store && runs->count > before)
            continue;
        TRY(VEC_PUSH(runs, (struct removed_run){path, nanoseconds(folder.st_mtim),
                                                has_store ? store.st_uid : folder.st_uid}));
        path = NULL;
    }
    return 0;
}

int removed_runs_list(const char *parent, removed_runs *runs)
{
    return list_nested(parent, 0, runs);
}

void removed_runs_free(removed_runs *runs)
{
    VEC_EACH (run, runs)
        free(run->path);
    VEC_FREE(runs);
}

struct store_size removed_run_size(const struct removed_run *run)
{
    struct store_size size = {0};
    AUTO_FREE char *store = path_join(run->path, STORE_NAME);
    if (store)
        store_size_measure(AT_FDCWD, store, &size);
    return size;
}

static void remove_empty_folders(const char *from)
{
    AUTO_FREE char *path = strdup(from);
    while (path && strstr(path, "/" REMOVED_NAME) && rmdir(path) == 0)
        *strrchr(path, '/') = '\0';
}

int removed_run_delete(const char *path)
{
    AUTO_STRINGS strings names = {0};
    AUTO_CLOSE int folder = dir_open_at(AT_FDCWD, path);
    if (folder < 0)
        return folder == -ENOENT ? 0 : folder;
    TRY(discard_tree(folder, STORE_NAME));
    TRY(dir_list_at(folder, ".", &names));
    VEC_EACH (name, &names)
        if (str_equal(*name, REMOVED_NAME))
            unlinkat(folder, *name, AT_REMOVEDIR);
        else if (name_is_ours(*name))
            TRY(tree_remove_at(folder, *name));
    remove_empty_folders(path);
    return 0;
}

void removed_dir_expire(const char *parent)
{
    AUTO_STRINGS strings names = {0};
    AUTO_FREE char *path = path_join(parent, REMOVED_NAME);
    AUTO_CLOSE int removed = path ? dir_open_at(AT_FDCWD, path) : -ENOMEM;
    if (removed < 0 || dir_list_at(removed, ".", &names) < 0)
        return;
    VEC_EACH (name, &names) {
        struct stat status;
        if (str_starts(*name, DISCARDED_PREFIX))
            discard_finish(removed);
        else if (fstatat(removed, *name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                 discard_is_due(nanoseconds(status.st_mtim)) &&
                 status.st_uid == room_owner(removed))
            discard_tree(removed, *name);
    }
    rmdir(path);
}

static int open_removed_folder(int parent)
{
    int refusal = sys_result(mkdirat(parent, REMOVED_NAME, 0700));
    int removed = dir_open_at(parent, REMOVED_NAME);
    struct access access;
    if (!refusal && removed >= 0 && access_of(parent, &access) == 0)
        access_apply(removed, &access);
    return removed < 0 && error_is_no_room(refusal) ? refusal : removed;
}

int removed_dir_discard(const char *dir)
{
    AUTO_FREE char *parent_path = path_folder(dir);
    AUTO_CLOSE int parent = parent_path ? dir_open_at(AT_FDCWD, parent_path) : -ENOMEM;
    TRY(parent);
    history_index_remove(dir);
    int result = discard_tree(parent, path_base(dir));
    return file_exists_at(parent, path_base(dir)) ? result : 0;
}

static int move_to_removed_folder(int parent, const char *parent_path, const char *name)
{
    AUTO_CLOSE int removed = open_removed_folder(parent);
    TRY(removed);
    history_index_add(parent_path);
    char older[256];
    snprintf(older, sizeof older, "%.200s.%lld", name, (long long)clock_wall());
    renameat(removed, name, removed, older);
    TRY(sys_result(renameat(parent, name, removed, name)));
    utimensat(removed, name, NULL, AT_SYMLINK_NOFOLLOW);
    return 0;
}

int removed_dir_put_aside(const char *dir)
{
    const char *name = path_base(dir);
    AUTO_FREE char *parent_path = path_folder(dir);
    AUTO_CLOSE int parent = parent_path ? dir_open_at(AT_FDCWD, parent_path) : -ENOMEM;
    TRY(parent);
    if (path_is_temp_root(parent_path))
        return removed_dir_discard(dir);
    removed_dir_expire(parent_path);
    int result = -ENOENT;
    /* Any keeper may take the folder away while it is still empty. */
    for (int tries = 0; tries < TRIES_MAX && result == -ENOENT; tries++)
        result = move_to_removed_folder(parent, parent_path, name);
    if (!error_is_no_room(result))
        return result;
    TRY(removed_dir_discard(dir));
    notice(NOTICE_WARNING, "'%s' is removed, and its history went with it: %s", dir,
           strerror(-result));
    return 0;
}

void removed_dir_bring_back(const char *dir, bool search)
{
    AUTO_FREE char *parent = path_folder(dir);
    if (!parent || str_equal(parent, dir))
        return;
    if (search)
        removed_dir_bring_back(parent, true);
    AUTO_FREE char *removed_path = path_join(parent, REMOVED_NAME);
    AUTO_CLOSE int removed = removed_path ? dir_open_at(AT_FDCWD, removed_path) : -ENOMEM;
    AUTO_CLOSE int from = removed < 0 ? removed : dir_open_at(removed, path_base(dir));
    AUTO_CLOSE int to = from < 0 ? from : dir_open_at(AT_FDCWD, dir);
    if (to < 0)
        return;
    file_rename_new(from, STORE_NAME, to, STORE_NAME);
    file_rename_new(from, REMOVED_NAME, to, REMOVED_NAME);
    history_index_add(dir);
    if (!file_exists_at(from, STORE_NAME) && !file_exists_at(from, REMOVED_NAME))
        tree_remove_at(removed, path_base(dir));
    removed_dir_expire(parent);
}

char *removed_dir_former_path(const char *path)
{
    static const char STEP[] = "/" REMOVED_NAME "/";
    char *former = strdup(path);
    for (char *at = former; at && (at = strstr(at, STEP));)
        memmove(at, at + strlen(STEP) - 1, strlen(at + strlen(STEP) - 1) + 1);
    return former;
}

static char *find_folder(const char *dir)
{
    AUTO_FREE char *above = path_folder(dir);
    if (!above || str_equal(above, dir))
        return NULL;
    AUTO_FREE char *parent = realpath(above, NULL);
    parent = parent ? parent : find_folder(above);
    return parent ? str_format("%s/" REMOVED_NAME "/%s", parent, path_base(dir)) : NULL;
}

char *removed_dir_find(const char *dir)
{
    AUTO_FREE char *plain = path_trimmed(dir);
    AUTO_FREE char *folder = plain ? find_folder(plain) : NULL;
    AUTO_FREE char *store = folder ? path_join(folder, STORE_NAME) : NULL;
    return store && file_exists_at(AT_FDCWD, store) ? TAKE(folder, NULL) : NULL;
}
