#include "upkeep/cache_keeping.h"

#include "objects/helper_thread.h"
#include "store/cache_handover.h"
#include "sys/clock.h"
#include "sys/nfs.h"
#include "sys/path.h"

#include <poll.h>
#include <sys/socket.h>

#define FILES_MAX 64
#define KEPT_FOR (600 * SECOND)
#define LOOK_EVERY_MS 100

static struct {
    int listener;
    _Atomic bool unwanted;
    size_t count;
    struct kept {
        int fd;
        int64_t since;
    } files[FILES_MAX];
} keeping;

/* Once it has been packed, or is no live file any more, it would only hold room on the server. */
static bool is_of_use(const struct kept *kept)
{
    struct statx status;
    AUTO_FREE char *path = NULL;
    return !keeping.unwanted && clock_steady() - kept->since < KEPT_FOR &&
           path_of_fd(kept->fd, &path) == 0 && !nfs_name_is_of_deleted_file(path_base(path)) &&
           statx(kept->fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_NLINK, &status) == 0 &&
           status.stx_nlink > 1;
}

static void close_files(bool all)
{
    size_t count = TAKE(keeping.count, 0);
    for (const struct kept *kept = keeping.files; kept < keeping.files + count; kept++)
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
        else if (fd >= 0 && keeping.count < FILES_MAX)
            keeping.files[keeping.count++] = (struct kept){TAKE(fd, -1), clock_steady()};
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

void cache_keeping_allow(bool wanted)
{
    keeping.unwanted = !wanted;
}
