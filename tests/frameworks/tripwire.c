/*
 * A preload that kills a program at a chosen point of a checkpoint. It goes before the shim in
 * LD_PRELOAD, so it sees the program's own calls, and works just as well without the shim.
 *
 * The points, counted over all threads and child processes once the wire is armed, are the middle
 * of the first write to each file below the watched folder, the close of such a file, and each
 * change of a name there, the shim's renaming of a staged file included. At the chosen one it says
 * where it is and kills its process group.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MAX_FDS = 4096 };

/* The file that $TRIPWIRE names. */
static struct {
    atomic_int points_left; /* 0 until the wire is armed */
    char watched[PATH_MAX];
} * wire;
static bool written[MAX_FDS];

#pragma GCC visibility push(default)
void tripwire_attach(void);

__attribute__((constructor)) void tripwire_attach(void)
{
    const char *path = getenv("TRIPWIRE");
    if (!path || strncmp(program_invocation_short_name, "ckptsafe", strlen("ckptsafe")) == 0)
        return;
    int fd = open(path, O_RDWR);
    wire = mmap(NULL, sizeof *wire, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (wire == MAP_FAILED)
        abort();
    close(fd);
}

#define NEXT(name, ...)                                       \
    ((__typeof__(name) *)next_symbol(#name, ({                \
                                         static void *cached; \
                                         &cached;             \
                                     })))(__VA_ARGS__)

static void *next_symbol(const char *name, void **cached)
{
    return *cached ? *cached : (*cached = dlsym(RTLD_NEXT, name));
}

/* The shim's writes to its store come by here too, and are not the program's doing. */
static bool armed_for(const void *caller)
{
    Dl_info module;
    return wire && wire->points_left > 0 &&
           !(dladdr(caller, &module) && strstr(module.dli_fname, "libckptsafe"));
}

#define ARMED() armed_for(__builtin_return_address(0))

static bool at_chosen_point(void)
{
    return atomic_fetch_sub(&wire->points_left, 1) == 1;
}

static void trip(const char *where, const char *path)
{
    dprintf(STDERR_FILENO, "tripwire: %s %s\n", where, path);
    kill(0, SIGKILL);
}

static bool lies_below_watched(const char *path)
{
    return strncmp(path, wire->watched, strlen(wire->watched)) == 0 ||
           (strstr(path, "/.ckptsafe-spool-") && strstr(path, "/files/"));
}

static bool is_watched(int fd, char path[PATH_MAX])
{
    char link[64];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
    return lies_below_watched(path);
}

static bool cuts_this_write(int fd, char path[PATH_MAX])
{
    if (fd < 0 || fd >= MAX_FDS || written[fd] || !is_watched(fd, path))
        return false;
    written[fd] = true;
    return at_chosen_point();
}

#define WRITER(type, name, parameters, fd, whole, half) \
    type name parameters                                \
    {                                                   \
        char path[PATH_MAX];                            \
        if (ARMED() && cuts_this_write(fd, path)) {     \
            half;                                       \
            trip("inside", path);                       \
        }                                               \
        return whole;                                   \
    }

WRITER(ssize_t, write, (int fd, const void *data, size_t size), fd, NEXT(write, fd, data, size),
       NEXT(write, fd, data, size / 2))
WRITER(ssize_t, writev, (int fd, const struct iovec *parts, int count), fd,
       NEXT(writev, fd, parts, count), NEXT(writev, fd, parts, count / 2))
WRITER(ssize_t, pwrite, (int fd, const void *data, size_t size, off_t at), fd,
       NEXT(pwrite, fd, data, size, at), NEXT(pwrite, fd, data, size / 2, at))
WRITER(ssize_t, pwrite64, (int fd, const void *data, size_t size, off64_t at), fd,
       NEXT(pwrite64, fd, data, size, at), NEXT(pwrite64, fd, data, size / 2, at))
WRITER(ssize_t, sendfile64, (int fd, int from, off64_t *at, size_t size), fd,
       NEXT(sendfile64, fd, from, at, size), NEXT(sendfile64, fd, from, at, 100))
WRITER(ssize_t, copy_file_range,
       (int from, off64_t *from_at, int fd, off64_t *at, size_t size, unsigned flags), fd,
       NEXT(copy_file_range, from, from_at, fd, at, size, flags),
       NEXT(copy_file_range, from, from_at, fd, at, 100, flags))
WRITER(size_t, fwrite, (const void *data, size_t size, size_t count, FILE *file), fileno(file),
       NEXT(fwrite, data, size, count, file),
       (NEXT(fwrite, data, 1, size *count / 2, file), fflush(file)))

static bool closes_written(int fd, char path[PATH_MAX])
{
    if (fd < 0 || fd >= MAX_FDS || !written[fd])
        return false;
    written[fd] = false;
    return is_watched(fd, path);
}

/* The workloads name only their checkpoints by relative paths. */
static bool changes_watched(const char *path)
{
    return path[0] != '/' || lies_below_watched(path);
}

static int after(const char *call, bool counts, const char *path, int result)
{
    if (counts && result == 0 && at_chosen_point())
        trip(call, path);
    return result;
}

int close(int fd)
{
    char path[PATH_MAX];
    bool counts = ARMED() && closes_written(fd, path);
    return after("after close", counts, path, NEXT(close, fd));
}

int fclose(FILE *file)
{
    char path[PATH_MAX];
    bool counts = ARMED() && closes_written(fileno(file), path);
    return after("after fclose", counts, path, NEXT(fclose, file));
}

#define CHANGER(name, parameters, ...)                                       \
    int name parameters                                                      \
    {                                                                        \
        return after("after " #name, ARMED() && changes_watched(path), path, \
                     NEXT(name, __VA_ARGS__));                               \
    }

CHANGER(mkdir, (const char *path, mode_t mode), path, mode)
CHANGER(rmdir, (const char *path), path)
CHANGER(remove, (const char *path), path)
CHANGER(unlink, (const char *path), path)
CHANGER(unlinkat, (int folder, const char *path, int flags), folder, path, flags)
CHANGER(link, (const char *target, const char *path), target, path)
CHANGER(symlink, (const char *target, const char *path), target, path)
CHANGER(rename, (const char *from, const char *path), from, path)
CHANGER(renameat, (int from_folder, const char *from, int folder, const char *path), from_folder,
        from, folder, path)
CHANGER(renameat2,
        (int from_folder, const char *from, int folder, const char *path, unsigned flags),
        from_folder, from, folder, path, flags)
