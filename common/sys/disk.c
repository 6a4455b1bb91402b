#include "sys/disk.h"

#include "sys/file.h"

#include <stdio.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

static const struct kind {
    uint32_t magic;
    struct disk disk;
} KINDS[] = {
    {0xef53, {"ext4", .local = true, .reach = SYNC_REACHES_EARLIER}},
    {0x58465342, {"XFS", .local = true, .reach = SYNC_REACHES_EARLIER}},
    {0x9123683e, {"btrfs", .local = true, .reach = SYNC_REACHES_NAMES}},
    {0x2fc12fc1, {"ZFS", .local = true, .reach = SYNC_REACHES_NAMES}},
    {0xf2f52010, {"F2FS", .local = true, .reach = SYNC_REACHES_NAMES}},
    {0x794c7630, {"overlay", .local = true, .reach = SYNC_REACHES_NAMES}},
    {0x01021994, {"tmpfs", .local = true}},
    {0x6969, {"NFS", .nfs = true, .reach = SYNC_REACHES_EARLIER}},
    {0x0bd00bd0, {.name = "Lustre"}},
    {0x47504653, {.name = "GPFS"}},
    {0x00c36400, {.name = "CephFS"}},
    {0x65735546, {.name = "FUSE"}},
    {0, {.name = "unknown"}},
};

/* 0 if the kernel does not say. Unlike fstat(), this neither asks a server nor flushes a file. */
static uint64_t device_of(int fd)
{
    struct statx status;
    return statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status) == 0
               ? makedev(status.stx_dev_major, status.stx_dev_minor)
               : 0;
}

static bool remembers_all_shared;

void disk_remember_all_shared(void)
{
    remembers_all_shared = true;
}

struct disk disk_of(int fd)
{
    /* Each is a device and then, in its lowest byte, a row of KINDS. */
    static uint64_t known[7];
    static bool any_known;
    uint64_t device = __atomic_load_n(&any_known, __ATOMIC_RELAXED) ? device_of(fd) : 0;
    uint64_t slot = __atomic_load_n(&known[device % COUNT_OF(known)], __ATOMIC_RELAXED);
    if (device && slot >> 8 == device)
        return KINDS[slot & 0xff].disk;
    struct statfs status = {0};
    const struct kind *kind = KINDS;
    fstatfs(fd, &status);
    while (kind->magic && kind->magic != (uint32_t)status.f_type)
        kind++;
    bool remembered = kind->disk.nfs || (remembers_all_shared && kind->magic && !kind->disk.local);
    if (remembered && (device = device_of(fd))) {
        if (kind->disk.nfs)
            file_shun_delegations();
        __atomic_store_n(&known[device % COUNT_OF(known)], device << 8 | (uint64_t)(kind - KINDS),
                         __ATOMIC_RELAXED);
        __atomic_store_n(&any_known, true, __ATOMIC_RELAXED);
    }
    return kind->disk;
}

struct disk disk_at(const char *folder)
{
    AUTO_CLOSE int fd = file_open_at(AT_FDCWD, folder, O_PATH, 0);
    return disk_of(fd);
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
