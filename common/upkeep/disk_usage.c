/* history_usage(): what the store takes on disk. */
#include "sys/disk.h"
#include "upkeep/upkeep.h"

#define DEPTH_MAX 12

static int measure(int parent, const char *name, bool loose, int depth, struct usage *usage)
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
        TRY(measure(folder, *child, depth == 1 && str_equal(name, FOLDER_LOOSE), depth + 1, usage));
    return 0;
}

int history_usage(const struct history *history, struct usage *usage)
{
    *usage = (struct usage){.free = disk_free(history->store.root)};
    VEC_EACH (version, &history->versions)
        usage->raw += *version && !(*version)->pruned && !(*version)->source ? (*version)->size : 0;
    return measure(history->store.root, ".", false, 0, usage);
}
