#include "upkeep/cache_keeping.h"

#include "objects/helper_thread.h"
#include "store/cache_handover.h"
#include "sys/clock.h"
#include "sys/nfs.h"
#include "sys/path.h"

#include <poll.h>
#include <sys/socket.h>

#define FILES_MAX 64
#define LOOK_EVERY_MS 100
#define ASK_SERVER_EVERY (1 * SECOND)

static struct {
    int listener;
    _Atomic int64_t released;
    size_t count;
    struct kept {
        int fd;
        int64_t since, asked_at, mtime;
    } files[FILES_MAX];
} keeping;

/* 0 once it is no live file any more, and would only hold room on the server. */
static int64_t mtime_of_live(int fd)
{
    struct statx status;
    return statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_NLINK | STATX_MTIME, &status) ==
                       0 &&
                   status.stx_nlink > 1
               ? status.stx_mtime.tv_sec * SECOND + status.stx_mtime.tv_nsec
               : 0;
}

static bool is_of_use(struct kept *kept)
{
    AUTO_FREE char *path = NULL;
    if (kept->since < keeping.released || path_of_fd(kept->fd, &path) < 0 ||
        nfs_name_is_of_deleted_file(path_base(path)))
        return false;
    if (clock_steady() - kept->asked_at > ASK_SERVER_EVERY) {
        nfs_refresh_name(AT_FDCWD, path);
        kept->asked_at = clock_steady();
    }
    return kept->mtime && mtime_of_live(kept->fd) == kept->mtime;
}

static void close_files(bool all)
{
    size_t count = TAKE(keeping.count, 0);
    for (struct kept *kept = keeping.files; kept < keeping.files + count; kept++)
        if (!all && is_of_use(kept))
            keeping.files[keeping.count++] = *kept;
        else
            close(kept->fd);
}

static void *keep_files(void *unused)
{
    for (;; close_files(false)) {
        struct pollfd asking = {keeping.listener, .events = POLLIN};
        AUTO_CLOSE int peer = poll(&asking, 1, keeping.count ? LOOK_EVERY_MS : -1) > 0
                                  ? accept4(keeping.listener, NULL, NULL, SOCK_CLOEXEC)
                                  : -1;
        AUTO_CLOSE int fd = peer < 0 ? -EPIPE : cache_handover_receive(peer);
        if (fd == -ENOENT)
            close_files(true);
        if (fd < 0 || keeping.count == FILES_MAX)
            continue;
        int64_t now = clock_steady(), mtime = mtime_of_live(fd);
        keeping.files[keeping.count++] = (struct kept){TAKE(fd, -1), now, now, mtime};
    }
    return unused;
}

void cache_keeping_start(const struct store *store)
{
    pthread_t thread;
    keeping.listener = store->disk.nfs ? cache_handover_listen(store) : -1;
    if (keeping.listener >= 0 && !helper_thread_start(&thread, keep_files, NULL))
        close(keeping.listener);
}

void cache_keeping_release(int64_t before)
{
    keeping.released = before;
}
