#include "preload/libc/openat2.h"

#include "preload/guard.h"
#include "preload/libc/wrapper.h"
#include "preload/lookup_handler.h"
#include "sys/file.h"
#include "sys/path.h"
#include "sys/raw_call.h"

/* As in linux/openat2.h, which older headers lack. */
struct open_how {
    uint64_t flags, mode, resolve;
};

/* Any other name may still be where a resume starts. */
static bool needs_our_open(int dir, const char *path)
{
    if (!place_may_matter(path))
        return false;
    if (place_classify(path) >= NAME_COMPANION)
        return true;
    AUTO_FOUND char *staged = lookup_handler_path(dir, path, LOOKUP_FOLLOW);
    return staged != NULL;
}

static int look_up(int dir, const char *path, uint64_t flags, uint64_t resolve)
{
    struct open_how how = {O_PATH | O_CLOEXEC | flags, .resolve = resolve};
    return (int)RAW_CALL(SYS_openat2, dir, path, &how, sizeof how);
}

static bool is_file_or_missing(int dir, const char *path, uint64_t resolve)
{
    struct stat status;
    AUTO_CLOSE int file = look_up(dir, path, O_NOFOLLOW, resolve);
    return file == -ENOENT || (file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode));
}

/* The program's limits on the way to the file are the kernel's to keep. So the kernel finds the
 * folder within them, and we follow no link from there. */
static int open_within_limits(int dir, const char *path, const struct open_how *how)
{
    if (!is_file_or_missing(dir, path, how->resolve))
        return NOT_OURS;
    AUTO_FREE char *above = path_folder(path);
    AUTO_CLOSE int folder = above ? look_up(dir, above, O_DIRECTORY, how->resolve) : -ENOMEM;
    if (folder < 0)
        return NOT_OURS;
    return sys_result(
        openat(folder, path_base(path), (int)how->flags | O_NOFOLLOW, (mode_t)how->mode));
}

int openat2_open(int dir, const char *path, const void *given, size_t size)
{
    /* The kernel judges the arguments before it misses the name. */
    if (!guard_may_enter() || !path || !needs_our_open(dir, path) ||
        RAW_CALL(SYS_openat2, dir, "", given, size) != -ENOENT)
        return NOT_OURS;
    const struct open_how *how = given;
    int saved = errno;
    int fd = how->resolve ? open_within_limits(dir, path, how)
                          : sys_result(openat(dir, path, (int)how->flags, (mode_t)how->mode));
    errno = saved;
    return fd;
}
