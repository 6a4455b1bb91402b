#include "sys/disk.h"

#include "sys/file.h"

#include <stdio.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

static const struct kind {
    uint32_t magic;
    bool local;
    const char *name;
} KINDS[] = {
    {0xef53, true, "ext4"},      {0x58465342, true, "XFS"},     {0x9123683e, true, "btrfs"},
    {0x01021994, true, "tmpfs"}, {0x794c7630, true, "overlay"}, {0x2fc12fc1, true, "ZFS"},
    {0xf2f52010, true, "F2FS"},  {0x6969, false, "NFS"},        {0x0bd00bd0, false, "Lustre"},
    {0x47504653, false, "GPFS"}, {0x00c36400, false, "CephFS"}, {0x65735546, false, "FUSE"},
    {0, false, "unknown"},
};

static const struct kind *kind_of(int fd)
{
    struct statfs status = {0};
    fstatfs(fd, &status);
    const struct kind *kind = KINDS;
    while (kind->magic && kind->magic != (uint32_t)status.f_type)
        kind++;
    return kind;
}

bool disk_is_local(int fd)
{
    return kind_of(fd)->local;
}

const char *disk_kind(int fd)
{
    return kind_of(fd)->name;
}

static uint64_t read_ahead_of(const char *folder, dev_t device, const char *below)
{
    char path[96], text[24];
    snprintf(path, sizeof path, "%s/%u:%u/%sread_ahead_kb", folder, major(device), minor(device),
             below);
    file_read_text(path, text, sizeof text);
    return strtoull(text, NULL, 10) * KIB;
}

uint64_t disk_read_ahead(int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return 0;
    uint64_t own = read_ahead_of("/sys/class/bdi", status.st_dev, "");
    /* A partition has its disk's. */
    return own ? own : read_ahead_of("/sys/dev/block", status.st_dev, "../bdi/");
}
