#include "store/space/store_size.h"

#include "store/store.h"

#define DEPTH_MAX 12

static int add_up_tree(int parent, const char *name, bool loose, int depth, struct store_size *size)
{
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return 0;
    uint64_t bytes = (uint64_t)status.st_blocks * 512;
    bool file = !S_ISDIR(status.st_mode), shared = file && status.st_nlink > 1;
    *(shared ? &size->shared : &size->stored) += bytes;
    size->files += !shared;
    size->loose_bytes += file && loose ? status.st_size : 0;
    AUTO_STRINGS strings names = {0};
    if (!file && depth <= DEPTH_MAX) {
        AUTO_CLOSE int folder = dir_open_at(parent, name);
        if (folder >= 0 && dir_list_at(folder, ".", &names) == -ENOMEM)
            return -ENOMEM;
        VEC_EACH (child, &names)
            TRY(add_up_tree(folder, *child, depth == 1 && str_equal(name, FOLDER_LOOSE), depth + 1,
                            size));
    }
    return 0;
}

int store_size_measure(int root, const char *name, struct store_size *size)
{
    *size = (struct store_size){0};
    return add_up_tree(root, name, false, 0, size);
}
