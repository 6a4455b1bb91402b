#include "store/removed_dirs.h"

#include "store/names.h"
#include "store/staged_names.h"
#include "sys/access.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/path.h"

#include <stdio.h>

#define KEPT_FOR (7 * 24 * 3600 * SECOND)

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
    VEC_EACH (name, &names)
        if (!name_is_ours(*name) || staged_name_is_anothers(folder, *name))
            return false;
    return names.count > 0;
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
        if (fstatat(removed, *name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            clock_age(nanoseconds(status.st_mtim)) > KEPT_FOR)
            tree_remove_at(removed, *name);
    }
    rmdir(path);
}

static int open_removed_folder(int parent)
{
    bool made = mkdirat(parent, REMOVED_NAME, 0700) == 0;
    int removed = dir_open_at(parent, REMOVED_NAME);
    struct access access;
    if (made && removed >= 0 && access_of(parent, &access) == 0)
        access_apply(removed, &access);
    return removed;
}

/* A keeper may still be writing in it, so it loses its name first. */
static int delete_now(int parent, const char *name)
{
    char hidden[64];
    snprintf(hidden, sizeof hidden, STAGED_PREFIX "%llx", (long long)clock_wall());
    TRY(sys_result(renameat(parent, name, parent, hidden)));
    for (int tries = 0; tries < 8 && tree_remove_at(parent, hidden) == -ENOTEMPTY; tries++)
        continue;
    return 0;
}

int removed_dir_put_aside(const char *dir)
{
    const char *name = path_base(dir);
    AUTO_FREE char *parent_path = path_folder(dir);
    AUTO_CLOSE int parent = parent_path ? dir_open_at(AT_FDCWD, parent_path) : -ENOMEM;
    TRY(parent);
    if (path_is_temp_root(parent_path))
        return delete_now(parent, name);
    removed_dir_expire(parent_path);
    AUTO_CLOSE int removed = open_removed_folder(parent);
    TRY(removed);
    char older[256];
    snprintf(older, sizeof older, "%.200s.%lld", name, (long long)clock_wall());
    renameat(removed, name, removed, older);
    TRY(sys_result(renameat(parent, name, removed, name)));
    utimensat(removed, name, NULL, AT_SYMLINK_NOFOLLOW);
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
    if (!file_exists_at(from, STORE_NAME) && !file_exists_at(from, REMOVED_NAME))
        tree_remove_at(removed, path_base(dir));
    removed_dir_expire(parent);
}
