#include "fusefs/report_file.h"

#include "fusefs/own_command.h"
#include "sys/file.h"
#include "sys/locked.h"

#include <sys/mman.h>

/* Generous: a version takes about 400 bytes, and 40 for each of up to 256 metrics. */
#define ROOM_FOR_THE_REST (4 * MIB)
#define ROOM_FOR_A_VERSION (16 * KIB)

static pthread_mutex_t making = PTHREAD_MUTEX_INITIALIZER;
static struct {
    pthread_mutex_t lock;
    const struct buf *page; /* NULL once it is closed */
    pid_t opener;
} newest = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void note_open(pid_t opener, const struct buf *page)
{
    LOCKED(&newest.lock);
    newest.page = page;
    newest.opener = opener;
}

int report_file_open(const char *dir, pid_t opener, struct buf *page)
{
    LOCKED(&making);
    AUTO_CLOSE int output = sys_result(memfd_create("report", MFD_CLOEXEC));
    TRY(output);
    const char *words[] = {"report", "--no-wait", "-o", "-", NULL};
    if (own_command_run(dir, words, (int[]){-1, output, -1}) != 0)
        return -EIO;
    TRY(file_load_fd(output, 0, SIZE_MAX / 2, page));
    note_open(opener, page);
    return 0;
}

void report_file_close(const struct buf *page)
{
    LOCKED(&newest.lock);
    if (newest.page == page)
        newest.page = NULL;
}

uint64_t report_file_size(pid_t asker, uint32_t versions)
{
    LOCKED(&newest.lock);
    return newest.page && asker == newest.opener
               ? newest.page->length
               : ROOM_FOR_THE_REST + versions * ROOM_FOR_A_VERSION;
}
