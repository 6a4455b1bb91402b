#include "objects/write_behind.h"

#include "objects/helper_thread.h"
#include "sys/disk.h"
#include "sys/file.h"

#define SYNC_FROM (2 * WRITE_BACK)

bool write_back_early(int fd, uint64_t offset, size_t length)
{
    uint64_t end = (offset + length) / WRITE_BACK * WRITE_BACK;
    if (end > offset)
        sync_file_range(fd, (off_t)(end - WRITE_BACK), WRITE_BACK, SYNC_FILE_RANGE_WRITE);
    return end > offset;
}

static void *sync_so_far(void *context)
{
    struct write_behind *behind = context;
    behind->error = sys_result(fdatasync(behind->fd));
    behind->idle = true;
    return NULL;
}

int write_behind_note(struct write_behind *behind, int fd, uint64_t offset, size_t length)
{
    if (!write_back_early(fd, offset, length) || offset + length < SYNC_FROM)
        return 0;
    /* A filesystem over an object store may send the whole file at each sync. */
    if ((behind->started && !behind->idle) || !disk_is_local(fd))
        return 0;
    TRY(write_behind_end(behind));
    behind->fd = fd;
    behind->idle = false;
    behind->started = helper_thread_start(&behind->syncer, sync_so_far, behind);
    return 0;
}

int write_behind_end(struct write_behind *behind)
{
    if (TAKE(behind->started, false))
        pthread_join(behind->syncer, NULL);
    return behind->error;
}
