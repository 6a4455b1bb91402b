/* For ctypes: the libc functions whose work on files reaches no wrapper, and which are hard to call
 * from Python. Each walk prints a line for each entry: its name and, for a file, its size. */
#include "sys/base.h"

#include <aio.h>
#include <fcntl.h>
#include <fts.h>
#include <ftw.h>
#include <glob.h>
#include <linux/aio_abi.h>
#include <stdio.h>
#include <sys/syscall.h>

int walk_by_glob(const char *pattern);
int walk_by_old_glob(const char *pattern);
int walk_by_ftw(const char *root);
int walk_by_nftw(const char *root, int flags);
int walk_by_fts(char *root, int options, bool ask_for_children);
int remove_by_nftw(const char *root);
int write_by_aio(int fd, void *bytes, size_t length, off_t offset, bool as_list);
int sync_by_aio(int fd);
int write_by_io_submit(int fd, void *bytes, size_t length, off_t offset);

int old_glob(const char *pattern, int flags, void *on_error, glob_t *found);
#ifdef __x86_64__
__asm__(".symver old_glob, glob@GLIBC_2.2.5");
#else
__asm__(".symver old_glob, glob@GLIBC_2.17");
#endif

static int show(const char *path, const struct stat *status)
{
    return dprintf(STDOUT_FILENO, "%s %ld\n", path,
                   S_ISREG(status->st_mode) ? status->st_size : -1) < 0;
}

static int show_matches(int result, glob_t *found)
{
    for (size_t i = 0; result == 0 && i < found->gl_pathc; i++) {
        struct stat status;
        const char *path = found->gl_pathv[i];
        if (!str_ends(path, "/.") && !str_ends(path, "/.."))
            result = lstat(path, &status) || show(path, &status);
    }
    return result || (found->gl_flags & GLOB_ALTDIRFUNC);
}

int walk_by_glob(const char *pattern)
{
    glob_t found;
    return show_matches(glob(pattern, GLOB_PERIOD, NULL, &found), &found);
}

/* As make did before glibc 2.27: with functions of its own, but without gl_lstat. */
int walk_by_old_glob(const char *pattern)
{
    glob_t found = {.gl_stat = stat};
    int result = old_glob(pattern, GLOB_ALTDIRFUNC, NULL, &found);
    found.gl_flags = 0;
    return show_matches(result, &found);
}

static int visit_simply(const char *path, const struct stat *status, int type)
{
    return type == FTW_NS || show(path, status);
}

static int visit(const char *path, const struct stat *status, int type, struct FTW *where)
{
    const char *slash = strrchr(path, '/');
    return path + where->base != (slash ? slash + 1 : path) || visit_simply(path, status, type);
}

int walk_by_ftw(const char *root)
{
    return ftw(root, visit_simply, 4);
}

int walk_by_nftw(const char *root, int flags)
{
    return nftw(root, visit, 4, flags);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *where)
{
    (void)status, (void)type, (void)where;
    return remove(path);
}

int remove_by_nftw(const char *root)
{
    return nftw(root, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

int walk_by_fts(char *root, int options, bool ask_for_children)
{
    FTS *tree = fts_open((char *[]){root, NULL}, options, NULL);
    int failed = 0;
    for (FTSENT *entry; !failed && (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_DP)
            continue;
        failed = entry->fts_info == FTS_NS || access(entry->fts_accpath, F_OK) ||
                 entry->fts_pathlen != strlen(entry->fts_path) ||
                 !str_ends(entry->fts_path, entry->fts_name) ||
                 show(entry->fts_path, entry->fts_statp);
        for (FTSENT *child = ask_for_children ? fts_children(tree, 0) : NULL; child;
             child = child->fts_link)
            failed |= *child->fts_name == '.';
    }
    return fts_close(tree) || failed;
}

static int wait_for(struct aiocb *request)
{
    while (aio_error(request) == EINPROGRESS)
        aio_suspend((const struct aiocb *[]){request}, 1, NULL);
    return (int)aio_return(request);
}

int write_by_aio(int fd, void *bytes, size_t length, off_t offset, bool as_list)
{
    struct aiocb request = {fd,
                            LIO_WRITE,
                            .aio_buf = bytes,
                            .aio_nbytes = length,
                            .aio_offset = offset,
                            .aio_sigevent.sigev_notify = SIGEV_NONE};
    int result = as_list ? lio_listio(LIO_NOWAIT, (struct aiocb *[]){NULL, &request}, 2, NULL)
                         : aio_write(&request);
    return result < 0 ? result : wait_for(&request);
}

int sync_by_aio(int fd)
{
    struct aiocb request = {fd, .aio_sigevent.sigev_notify = SIGEV_NONE};
    return aio_fsync(O_SYNC, &request) < 0 ? -1 : wait_for(&request);
}

int write_by_io_submit(int fd, void *bytes, size_t length, off_t offset)
{
    aio_context_t context = 0;
    struct io_event event;
    struct iocb request = {.aio_lio_opcode = IOCB_CMD_PWRITE,
                           .aio_fildes = fd,
                           .aio_buf = (uintptr_t)bytes,
                           .aio_nbytes = length,
                           .aio_offset = offset};
    bool done = syscall(SYS_io_setup, 1, &context) == 0 &&
                syscall(SYS_io_submit, context, 1L, (struct iocb *[]){&request}) == 1 &&
                syscall(SYS_io_getevents, context, 1L, 1L, &event, NULL) == 1;
    return done ? (int)event.res : -1;
}
