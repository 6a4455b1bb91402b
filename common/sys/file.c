#include "sys/file.h"

#include <dirent.h>
#include <linux/fs.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define COPY_BLOCK (128 * KIB)
#define TREE_DEPTH_MAX 64

int file_open_at(int dir, const char *name, int flags, mode_t mode)
{
    return sys_result(TEMP_FAILURE_RETRY(openat(dir, name, flags | O_CLOEXEC | O_NOCTTY, mode)));
}

static bool shuns_delegations;

void file_shun_delegations(void)
{
    __atomic_store_n(&shuns_delegations, true, __ATOMIC_RELAXED);
}

/* The client asks for none if a file is opened for direct I/O. */
int file_open_undelegated(int dir, const char *name, int flags, mode_t mode)
{
    flags |= O_NOFOLLOW | O_NONBLOCK;
    AUTO_CLOSE int fd = file_open_at(dir, name, (flags & ~O_APPEND) | O_DIRECT, mode);
    if (fd == -EINVAL)
        return file_open_at(dir, name, flags, mode);
    TRY(fd);
    TRY(sys_result(fcntl(fd, F_SETFL, flags & O_APPEND)));
    return TAKE(fd, -1);
}

static int keep_if_regular(int opened, struct stat *status)
{
    struct stat own;
    status = status ? status : &own;
    AUTO_CLOSE int fd = opened;
    TRY(fd);
    TRY(sys_result(fstat(fd, status)));
    return S_ISREG(status->st_mode) ? TAKE(fd, -1) : -EINVAL;
}

int file_open_lasting(int dir, const char *name, struct stat *status)
{
    return keep_if_regular(file_open_at(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, 0), status);
}

int file_open_regular(int dir, const char *name, struct stat *status)
{
    return __atomic_load_n(&shuns_delegations, __ATOMIC_RELAXED)
               ? keep_if_regular(file_open_undelegated(dir, name, O_RDONLY, 0), status)
               : file_open_lasting(dir, name, status);
}

int file_reopen_to_read(int fd)
{
    char link[40];
    struct stat status;
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    int reader = file_open_at(AT_FDCWD, link, O_RDONLY, 0);
    if (reader == -EACCES && fstat(fd, &status) == 0 && fchmod(fd, status.st_mode | S_IRUSR) == 0) {
        reader = file_open_at(AT_FDCWD, link, O_RDONLY, 0);
        fchmod(fd, status.st_mode);
    }
    return reader;
}

int dir_open_at(int dir, const char *name)
{
    return file_open_at(dir, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW, 0);
}

bool file_exists_at(int dir, const char *name)
{
    struct stat status;
    return fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

bool file_is_at(int fd, const char *path)
{
    struct stat opened, named;
    return fstat(fd, &opened) == 0 && lstat(path, &named) == 0 && opened.st_ino == named.st_ino &&
           opened.st_dev == named.st_dev;
}

ssize_t file_read_upto(int fd, void *bytes, size_t length, uint64_t offset)
{
    size_t done = 0;
    while (done < length) {
        ssize_t got =
            TEMP_FAILURE_RETRY(pread(fd, (char *)bytes + done, length - done, offset + done));
        if (got < 0)
            return last_error();
        if (got == 0)
            break;
        done += got;
    }
    return done;
}

int file_read_exact(int fd, void *bytes, size_t length, uint64_t offset)
{
    ssize_t got = file_read_upto(fd, bytes, length, offset);
    TRY(got);
    return (size_t)got == length ? 0 : -ENODATA;
}

/* Writes at `offset`, or at the descriptor's own if that is negative. */
static int write_fully(int fd, const char *bytes, size_t length, int64_t offset)
{
    for (size_t done = 0; done < length;) {
        ssize_t put =
            TEMP_FAILURE_RETRY(offset < 0 ? write(fd, bytes + done, length - done)
                                          : pwrite(fd, bytes + done, length - done, offset + done));
        if (put <= 0)
            return put < 0 ? last_error() : -EIO;
        done += put;
    }
    return 0;
}

int file_write_all(int fd, const void *bytes, size_t length)
{
    return write_fully(fd, bytes, length, -1);
}

int file_write_exact(int fd, const void *bytes, size_t length, uint64_t offset)
{
    return write_fully(fd, bytes, length, (int64_t)offset);
}

int file_load_fd(int fd, uint64_t offset, size_t limit, struct buf *out)
{
    for (size_t done = 0;;) {
        size_t wanted = MAX(done, 4 * KIB);
        char *end = buf_reserve(out, wanted);
        if (!end)
            return out->error;
        ssize_t got = file_read_upto(fd, end, wanted, offset + done);
        buf_truncate(out, out->length + MAX(got, 0));
        TRY(got);
        done += got;
        if (done > limit)
            return -EFBIG;
        if ((size_t)got < wanted)
            return 0;
    }
}

int file_load_at(int dir, const char *name, size_t limit, struct buf *out)
{
    AUTO_CLOSE int fd = file_open_regular(dir, name, NULL);
    TRY(fd);
    return file_load_fd(fd, 0, limit, out);
}

ssize_t file_read_text(const char *path, char *text, size_t size)
{
    AUTO_CLOSE int fd = file_open_at(AT_FDCWD, path, O_RDONLY, 0);
    ssize_t length = fd < 0 ? fd : file_read_upto(fd, text, size - 1, 0);
    text[MAX(length, 0)] = '\0';
    return length;
}

int file_sync(int fd)
{
    int result = sys_result(fsync(fd));
    if (result == -EBADF && fd >= 0 && (fcntl(fd, F_GETFL) & (O_PATH | O_ACCMODE)) == O_PATH)
        return 0;
    return result == -EINVAL || result == -ENOSYS || result == -ENOTSUP ? 0 : result;
}

int file_close_written(int *fd)
{
    int result = sys_result(close(TAKE(*fd, -1)));
    return result == -EINTR ? 0 : result;
}

int file_flush(int fd)
{
    int copy = sys_result(fcntl(fd, F_DUPFD_CLOEXEC, 3));
    return copy < 0 ? file_sync(fd) : file_close_written(&copy);
}

int file_write_out(int fd)
{
    unsigned how = SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
    int result = sys_result(sync_file_range(fd, 0, 0, how));
    return result == -ENOSYS || result == -ENOTSUP ? file_sync(fd) : result;
}

int dir_sync_at(int dir, const char *name)
{
    AUTO_CLOSE int fd = file_open_at(dir, name, O_RDONLY | O_DIRECTORY, 0);
    TRY(fd);
    return file_sync(fd);
}

int file_reflink(int from, int to)
{
    return sys_result(ioctl(to, FICLONE, from));
}

static int copy_range(int from, int to, off64_t start, off64_t end)
{
    off64_t in = start, out = start;
    while (in < end && copy_file_range(from, &in, to, &out, MIN(GIB, (uint64_t)(end - in)), 0) > 0)
        continue;
    /* The kernel's copy may stop early, with or without an error; plain reads find the true end. */
    AUTO_FREE char *block = block_alloc(COPY_BLOCK);
    if (!block)
        return -ENOMEM;
    for (ssize_t got;
         (got = file_read_upto(from, block, MIN(COPY_BLOCK, (uint64_t)(end - out)), out));
         out += got) {
        TRY(got);
        TRY(file_write_exact(to, block, got, out));
    }
    return 0;
}

static int copy_around_holes(int from, int to, off_t size)
{
    for (off_t start, end = 0; end < size;) {
        if ((start = lseek(from, end, SEEK_DATA)) < 0 && errno == ENXIO)
            break;
        if (start < 0 || (end = lseek(from, start, SEEK_HOLE)) <= start)
            return copy_range(from, to, 0, INT64_MAX);
        TRY(copy_range(from, to, start, end));
    }
    return sys_result(TEMP_FAILURE_RETRY(ftruncate(to, size)));
}

int file_copy(int from, int to)
{
    struct stat status;
    if (file_reflink(from, to) == 0)
        return 0;
    TRY(sys_result(fstat(from, &status)));
    return file_copy_bytes(from, &status, to);
}

int file_copy_bytes(int from, const struct stat *status, int to)
{
    if (file_room(status) == (uint64_t)status->st_size)
        return copy_range(from, to, 0, INT64_MAX);
    off_t offset = lseek(from, 0, SEEK_CUR);
    int result = copy_around_holes(from, to, status->st_size);
    lseek(from, offset, SEEK_SET);
    return result;
}

bool file_has_holes(int fd)
{
    off_t hole = lseek(fd, 0, SEEK_HOLE);
    return hole >= 0 && hole != lseek(fd, 0, SEEK_END);
}

int file_has_writers(int fd)
{
    /* A lease is refused while anyone writes. Whoever opens the file in the moment that we have it
     * sends us a signal, so that is one which does nothing by default. */
    TRY(sys_result(fcntl(fd, F_SETSIG, SIGURG)));
    if (fcntl(fd, F_SETLEASE, F_RDLCK) < 0)
        return errno == EAGAIN ? 1 : last_error();
    fcntl(fd, F_SETLEASE, F_UNLCK);
    return 0;
}

void *file_hold_by_mapping(int fd)
{
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED)
        return NULL;
    madvise(page, 1, MADV_DONTFORK);
    return page;
}

int file_rename_new(int from_dir, const char *from, int to_dir, const char *to)
{
    int result = sys_result(renameat2(from_dir, from, to_dir, to, RENAME_NOREPLACE));
    if (result != -EINVAL && result != -ENOSYS && result != -ENOTSUP)
        return result;
    result = sys_result(linkat(from_dir, from, to_dir, to, 0));
    if (result == 0)
        unlinkat(from_dir, from, 0);
    if (result == 0 || result == -EEXIST)
        return result;
    /* With neither, looking first is all that the filesystem offers. */
    return file_exists_at(to_dir, to) ? -EEXIST : sys_result(renameat(from_dir, from, to_dir, to));
}

void dir_make_all(const char *path)
{
    AUTO_FREE char *part = strdup(path);
    for (char *slash = part; part && *part && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(part, 0777);
    }
    mkdir(path, 0777);
}

int dir_list_at(int dir, const char *name, strings *names)
{
    return dir_list_prefixed_at(dir, name, "", names);
}

int dir_list_prefixed_at(int dir, const char *name, const char *prefix, strings *names)
{
    AUTO_CLOSE int fd = dir_open_at(dir, name);
    TRY(fd);
    /* Not readdir: its buffer follows the filesystem's block size, which is megabytes on Lustre. */
    const size_t size = 16 * KIB;
    AUTO_FREE char *block = malloc(size);
    if (!block)
        return -ENOMEM;
    for (long got; (got = TEMP_FAILURE_RETRY(syscall(SYS_getdents64, fd, block, size)));) {
        if (got < 0)
            return last_error();
        for (long at = 0; at < got;) {
            const char *found = block + at + offsetof(struct dirent64, d_name);
            unsigned short length;
            memcpy(&length, block + at + offsetof(struct dirent64, d_reclen), sizeof length);
            at += length;
            if (str_starts(found, prefix) && !str_equal(found, ".") && !str_equal(found, ".."))
                TRY(strings_add(names, found));
        }
    }
    strings_sort(names);
    return 0;
}

static int remove_below(int dir, const char *name, int depth)
{
    if (unlinkat(dir, name, 0) == 0 || errno == ENOENT)
        return 0;
    if (errno != EISDIR && errno != EPERM)
        return last_error();
    if (depth > TREE_DEPTH_MAX)
        return -ELOOP;
    AUTO_STRINGS strings names = {0};
    AUTO_CLOSE int fd = dir_open_at(dir, name);
    TRY(fd);
    TRY(dir_list_at(fd, ".", &names));
    VEC_EACH (child, &names)
        TRY(remove_below(fd, *child, depth + 1));
    return sys_result(unlinkat(dir, name, AT_REMOVEDIR));
}

int tree_remove_at(int dir, const char *name)
{
    return remove_below(dir, name, 0);
}
