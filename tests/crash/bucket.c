/* Shows a folder by the rules of an object store's mount: a file is written once, from its start,
 * and cannot be opened meanwhile. There are no renames, links, modes or deletions.
 *
 *   bucket MOUNTPOINT [FUSE OPTION...]     with the folder as its working directory */
#define FUSE_USE_VERSION 31
#include "sys/base.h"

#include <dirent.h>
#include <fcntl.h>
#include <fuse.h>
#include <sys/file.h>

static int top;

static const char *below_top(const char *path)
{
    return path[1] ? path + 1 : ".";
}

static int get_attributes(const char *path, struct stat *status, struct fuse_file_info *file)
{
    (void)file;
    return sys_result(fstatat(top, below_top(path), status, 0));
}

static int list_folder(const char *path, void *listing, fuse_fill_dir_t add, off_t offset,
                       struct fuse_file_info *file, enum fuse_readdir_flags flags)
{
    (void)offset, (void)file, (void)flags;
    struct dirent **entries;
    int count = sys_result(scandirat(top, below_top(path), &entries, NULL, NULL));
    TRY(count);
    for (int i = 0; i < count; i++) {
        add(listing, entries[i]->d_name, NULL, 0, 0);
        free(entries[i]);
    }
    free(entries);
    return 0;
}

static int make_folder(const char *path, mode_t mode)
{
    return sys_result(mkdirat(top, below_top(path), mode));
}

/* A writer's lock keeps all others out, until its first close. */
static int open_object(const char *path, struct fuse_file_info *file)
{
    bool writes = file->flags & O_ACCMODE;
    AUTO_CLOSE int fd =
        sys_result(openat(top, below_top(path), O_RDWR | (file->flags & O_CREAT), 0644));
    TRY(fd);
    if ((writes && !(file->flags & (O_TRUNC | O_CREAT))) ||
        flock(fd, (writes ? LOCK_EX : LOCK_SH) | LOCK_NB) < 0 || (writes && ftruncate(fd, 0) < 0))
        return -EPERM;
    file->direct_io = true;
    file->fh = TAKE(fd, -1);
    return 0;
}

static int create_object(const char *path, mode_t mode, struct fuse_file_info *file)
{
    (void)mode;
    return open_object(path, file);
}

static int read_object(const char *path, char *bytes, size_t length, off_t offset,
                       struct fuse_file_info *file)
{
    (void)path;
    return sys_result((int)pread((int)file->fh, bytes, length, offset));
}

static int write_object(const char *path, const char *bytes, size_t length, off_t offset,
                        struct fuse_file_info *file)
{
    (void)path;
    return offset == lseek((int)file->fh, 0, SEEK_END)
               ? sys_result((int)write((int)file->fh, bytes, length))
               : -EINVAL;
}

static int end_upload(const char *path, struct fuse_file_info *file)
{
    (void)path;
    return sys_result(flock((int)file->fh, LOCK_UN));
}

static int close_object(const char *path, struct fuse_file_info *file)
{
    (void)path;
    return sys_result(close((int)file->fh));
}

int main(int count, char **words)
{
    static const struct fuse_operations OPERATIONS = {.getattr = get_attributes,
                                                      .readdir = list_folder,
                                                      .mkdir = make_folder,
                                                      .open = open_object,
                                                      .create = create_object,
                                                      .read = read_object,
                                                      .write = write_object,
                                                      .flush = end_upload,
                                                      .release = close_object};
    top = open(".", O_RDONLY | O_DIRECTORY);
    return fuse_main(count, words, &OPERATIONS, NULL);
}
