#include "objects/packs/pack_file.h"

#include "objects/helper_thread.h"
#include "sys/clock.h"
#include "sys/disk.h"

#include <fcntl.h>

#define LINGER (250 * MILLISECOND)
#define LINGERING_MAX 64

/* The kernel's read-ahead takes a quarter of the processor time that ours does, as it fills large
 * pages. But many disks are set to so little of it that the decoders would starve. */
#define KERNEL_AHEAD_ENOUGH MIB
/* The kernel cuts each piece of advice down to about one request to the disk. */
#define FETCH_STEP MIB
#define FETCH_WINDOW_MAX (8 * MIB)
/* Threads that take turns read this far out of order. */
#define FETCH_SLACK (8 * MIB)

struct pack_file {
    struct pack_file *next;
    const struct catalog *catalog; /* NULL once it is invalidated */
    struct part_place pack;
    int fd;
    unsigned holders;
    int64_t lingers_until;
    struct read_run {
        uint64_t bytes, end, fetched;
    } run; /* of reads in order */
    enum { AHEAD_UNDECIDED, AHEAD_BY_KERNEL, AHEAD_BY_US } ahead;
};

static struct {
    pthread_mutex_t lock;
    struct pack_file *files;
    size_t count;
    bool has_closer;
} open_packs = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Closes them without the lock, since freeing a pruned pack takes long. */
static void unlock_and_close_unwanted(void)
{
    int64_t now = clock_steady();
    struct pack_file *unwanted = NULL, *file;
    for (struct pack_file **link = &open_packs.files; (file = *link);) {
        if (file->holders ||
            (file->catalog && now < file->lingers_until && open_packs.count <= LINGERING_MAX)) {
            link = &file->next;
            continue;
        }
        *link = file->next;
        file->next = TAKE(unwanted, file);
        open_packs.count--;
    }
    pthread_mutex_unlock(&open_packs.lock);
    while ((file = unwanted)) {
        unwanted = file->next;
        close(file->fd);
        free(file);
    }
}

static void *close_idle_files(void *unused)
{
    for (bool more = true; more;) {
        clock_sleep(LINGER);
        pthread_mutex_lock(&open_packs.lock);
        more = open_packs.has_closer = open_packs.count > 0;
        unlock_and_close_unwanted();
    }
    return unused;
}

static struct pack_file *hold_open_one(const struct catalog *catalog, const struct part_place *pack)
{
    LOCKED(&open_packs.lock);
    struct pack_file *file = open_packs.files;
    while (file && (file->catalog != catalog || !pack_file_is(file, pack)))
        file = file->next;
    if (file)
        file->holders++;
    return file;
}

int pack_file_get(struct catalog *catalog, const struct part_place *pack, struct pack_file **opened)
{
    if ((*opened = hold_open_one(catalog, pack)))
        return 0;
    AUTO_CLOSE int fd = catalog_open_pack(catalog, pack);
    TRY(fd);
    struct pack_file *file = *opened = malloc(sizeof *file);
    if (!file)
        return -ENOMEM;
    LOCKED(&open_packs.lock);
    *file = (struct pack_file){open_packs.files, catalog, *pack, TAKE(fd, -1), .holders = 1};
    open_packs.files = file;
    open_packs.count++;
    return 0;
}

void pack_file_put(struct pack_file *file, bool linger)
{
    pthread_t closer;
    pthread_mutex_lock(&open_packs.lock);
    if (linger && !open_packs.has_closer && helper_thread_start(&closer, close_idle_files, NULL))
        open_packs.has_closer = pthread_detach(closer) == 0;
    if (linger && open_packs.has_closer)
        file->lingers_until = clock_steady() + LINGER;
    file->holders--;
    unlock_and_close_unwanted();
}

bool pack_file_is(const struct pack_file *file, const struct part_place *pack)
{
    return pack_compare(&file->pack, pack) == 0;
}

void pack_files_invalidate(const struct catalog *catalog)
{
    pthread_mutex_lock(&open_packs.lock);
    for (struct pack_file *file = open_packs.files; file; file = file->next)
        if (file->catalog == catalog)
            file->catalog = NULL;
    unlock_and_close_unwanted();
}

/* The window grows with what the run has read, so that scattered reads fetch little in vain.
 * Returns how many steps are to be fetched, from `*offset` on. */
static uint64_t note_read(struct pack_file *file, uint64_t *offset, size_t length)
{
    LOCKED(&open_packs.lock);
    struct read_run *run = &file->run;
    if (*offset + FETCH_SLACK < run->end || *offset > run->end + FETCH_SLACK)
        *run = (struct read_run){0};
    run->bytes += length;
    run->end = MAX(run->end, *offset + length);
    *offset = MAX(run->fetched, run->end);
    uint64_t goal = run->end + MIN(4 * run->bytes, FETCH_WINDOW_MAX);
    uint64_t steps = goal > *offset ? (goal - *offset) / FETCH_STEP : 0;
    run->fetched = *offset + steps * FETCH_STEP;
    if (steps && file->ahead == AHEAD_UNDECIDED) {
        bool enough = disk_read_ahead(file->fd) >= KERNEL_AHEAD_ENOUGH;
        file->ahead = enough ? AHEAD_BY_KERNEL : AHEAD_BY_US;
        posix_fadvise(file->fd, 0, 0, POSIX_FADV_SEQUENTIAL);
    }
    return file->ahead == AHEAD_BY_US ? steps : 0;
}

int pack_file_blob(struct pack_file *file, const struct part_place *place,
                   const struct chunk_entry *entry, uint8_t *blob)
{
    uint64_t offset = blob_offset(place, entry);
    for (uint64_t steps = note_read(file, &offset, entry->size); steps--; offset += FETCH_STEP)
        posix_fadvise(file->fd, (off_t)offset, FETCH_STEP, POSIX_FADV_WILLNEED);
    return part_blob(file->fd, place, entry, blob);
}
