#include "sys/nfs.h"

#include "sys/disk.h"
#include "sys/file.h"

#include <stdio.h>
#include <sys/sysmacros.h>

/* A name that is about to be made is always looked up, and a link to the root always fails. */
void nfs_refresh_name(int dir, const char *name)
{
    (void)!linkat(AT_FDCWD, "/", dir, name, 0);
}

void nfs_refresh_folder(int dir, const char *name)
{
    AUTO_CLOSE int folder = dir_open_at(dir, name);
    (void)folder;
}

void nfs_drop_listing(int dir, const char *name)
{
    AUTO_CLOSE int folder = dir_open_at(dir, name);
    posix_fadvise(folder, 0, 0, POSIX_FADV_DONTNEED);
}

int nfs_open_folder(int dir, const char *name)
{
    AUTO_CLOSE int place = file_open_at(dir, name, O_PATH | O_DIRECTORY | O_NOFOLLOW, 0);
    return place < 0 || disk_of(place).nfs ? TAKE(place, -1) : dir_open_at(place, ".");
}

int nfs_create_own(int dir, const char *name, int flags, mode_t mode)
{
    struct stat status;
    AUTO_CLOSE int fd = file_open_undelegated(dir, name, flags | O_CREAT, mode);
    TRY(fd);
    TRY(sys_result(fstat(fd, &status)));
    return S_ISREG(status.st_mode) && !status.st_size && status.st_nlink == 1 ? TAKE(fd, -1)
                                                                              : -EEXIST;
}

static bool has_option(const char *line, const char *option)
{
    const char *found = strstr(line, option);
    return found && (!found[strlen(option)] || found[strlen(option)] == ',');
}

bool nfs_mount_of(int fd, struct nfs_mount *mount)
{
    struct stat status;
    char device[32];
    AUTO_BUF struct buf table = {0};
    if (fstat(fd, &status) < 0 ||
        file_load_at(AT_FDCWD, "/proc/self/mountinfo", 64 * MIB, &table) < 0)
        return false;
    snprintf(device, sizeof device, " %u:%u /", major(status.st_dev), minor(status.st_dev));
    for (char *rest = table.data, *line; (line = strsep(&rest, "\n"));) {
        const char *type = strstr(line, device) ? strstr(line, " - nfs") : NULL;
        if (!type)
            continue;
        bool asks = has_option(type, ",lookupcache=none") || has_option(type, ",acdirmax=0");
        *mount =
            (struct nfs_mount){str_starts(type, " - nfs4 "), !asks, !has_option(type, ",nocto")};
        return true;
    }
    return false;
}
