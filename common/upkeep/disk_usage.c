#include "upkeep/disk_usage.h"

#include "sys/disk.h"

#define DEPTH_MAX 12

static int add_up_tree(int parent, const char *name, bool loose, int depth,
                       struct disk_usage *usage)
{
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return 0;
    uint64_t bytes = (uint64_t)status.st_blocks * 512;
    bool file = !S_ISDIR(status.st_mode);
    *(file && status.st_nlink > 1 ? &usage->shared : &usage->stored) += bytes;
    usage->loose_bytes += file && loose ? status.st_size : 0;
    AUTO_STRINGS strings names = {0};
    AUTO_CLOSE int folder = file || depth > DEPTH_MAX ? -1 : dir_open_at(parent, name);
    if (folder >= 0 && dir_list_at(folder, ".", &names) == -ENOMEM)
        return -ENOMEM;
    VEC_EACH (child, &names)
        TRY(add_up_tree(folder, *child, depth == 1 && str_equal(name, FOLDER_LOOSE), depth + 1,
                        usage));
    return 0;
}

int disk_usage_measure(const struct history *history, struct disk_usage *usage)
{
    *usage = (struct disk_usage){.free = disk_free(history->store.root)};
    VEC_EACH (version, &history->versions)
        usage->raw += *version && !(*version)->pruned && !(*version)->source ? (*version)->size : 0;
    return add_up_tree(history->store.root, ".", false, 0, usage);
}
