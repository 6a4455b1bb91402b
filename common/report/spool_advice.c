#include "report/spool_advice.h"

#include "report/write_speed.h"
#include "spool/spool_room.h"
#include "store/object_stores.h"
#include "store/settings.h"
#include "sys/path.h"
#include "sys/room.h"
#include "sys/text.h"
#include "upkeep/standings.h"

/* A directory is slow below these. A spool weakens a promise that a local disk keeps for free. */
#define SLOW_IF_SHARED ((double)GIB)
#define SLOW_IF_LOCAL (50.0 * MIB)
#define RATIO_WORTH_IT 2
#define PLACES_MEASURED_MAX 4
/* Where no checkpoint tells what is needed. */
#define ROOM_AT_LEAST (512 * MIB)

/* One with a $ is a variable. Of several on one disk, the first is suggested. */
static const char *const PLACES[] = {
    "$TMPDIR",        "$SLURM_TMPDIR", "/scratch",  "/scratch/local", "/local",
    "/local/scratch", "/localscratch", "/lscratch", "/raid",          "/nvme",
    "/mnt",           "/tmp",          "/var/tmp",  "/dev/shm",
};

static bool is_memory(int fd)
{
    return str_equal(disk_kind(fd), "tmpfs");
}

static dev_t device_of(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? status.st_dev : 0;
}

static uint64_t room_needed(const char *path)
{
    AUTO_HISTORY struct history *history = NULL;
    uint64_t size =
        history_open(path, false, &history) == 0 ? standings_checkpoint_size(history) : 0;
    return size ? size : ROOM_AT_LEAST;
}

/* The owner of a folder may rename what is in it, and so may anyone who can write there. */
static bool lets_others_rename(int folder)
{
    struct stat status;
    return fstat(folder, &status) < 0 || (status.st_uid && status.st_uid != geteuid()) ||
           ((status.st_mode & S_IWOTH) && !(status.st_mode & S_ISVTX));
}

/* The folder in which the spool is or would be made, or an error for spool_strerror(). */
static int open_site(const char *place)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    AUTO_FREE char *path = strdup(place);
    int result = path ? spool_open(place, false, &spool) : -ENOMEM;
    TRY(result == -ENOENT ? 0 : result);
    while (!file_exists_at(AT_FDCWD, path) && strchr(path, '/'))
        *strrchr(path, '/') = '\0';
    AUTO_CLOSE int site = file_open_at(AT_FDCWD, *path ? path : "/", O_PATH | O_DIRECTORY, 0);
    TRY(site);
    if (!disk_is_local(site))
        return -EREMOTE;
    if (result == -ENOENT)
        TRY(sys_result(faccessat(site, ".", W_OK | X_OK, AT_EACCESS)));
    return TAKE(site, -1);
}

struct search {
    const char *path;
    int dir;
    uint64_t needed;
    dev_t measured[PLACES_MEASURED_MAX];
    size_t count;
};

static bool is_worth_measuring(const struct search *search, const char *place, int site)
{
    for (size_t i = 0; i < search->count; i++)
        if (search->measured[i] == device_of(site))
            return false;
    return search->count < PLACES_MEASURED_MAX && device_of(site) != device_of(search->dir) &&
           !path_within(search->path, place) && !lets_others_rename(site) &&
           room_free(site) / 2 >= search->needed &&
           !(is_memory(site) && disk_is_local(search->dir));
}

/* Any disk that is worth it comes before memory, which the job needs and a reboot empties. */
static bool is_better(const struct spool_advice *found, const struct spool_advice *best)
{
    if (found->place_rate < RATIO_WORTH_IT * best->rate)
        return false;
    return !best->place ||
           (found->in_memory == best->in_memory ? found->place_rate > best->place_rate
                                                : best->in_memory);
}

/* Returns whether to look further. */
static bool try_place(struct search *search, const char *place, struct spool_advice *best)
{
    AUTO_CLOSE int site = place && *place == '/' && !access(place, F_OK) ? open_site(place) : -1;
    if (site < 0 || !is_worth_measuring(search, place, site))
        return true;
    if (!search->count)
        best->rate = write_speed_measure(search->dir);
    if (best->rate <= 0 ||
        best->rate >= (disk_is_local(search->dir) ? SLOW_IF_LOCAL : SLOW_IF_SHARED))
        return false;
    search->measured[search->count++] = device_of(site);
    struct spool_advice found = {NULL, is_memory(site), best->rate, write_speed_measure(site)};
    if (is_better(&found, best) && (found.place = strdup(place)))
        free(TAKE(*best, found).place);
    return true;
}

struct spool_advice spool_advice_find(const char *path, int dir)
{
    struct spool_advice best = {0};
    if (settings()->spool || is_memory(dir) || object_store_holds(path))
        return best;
    struct search search = {path, dir, .needed = room_needed(path)};
    for (size_t i = 0; i < COUNT_OF(PLACES); i++)
        if (!try_place(&search, *PLACES[i] == '$' ? getenv(PLACES[i] + 1) : PLACES[i], &best))
            break;
    return best;
}

void spool_advice_put(struct buf *out, const struct spool_advice *advice)
{
    buf_puts(out, "with CKPTSAFE_SPOOL=");
    text_quote(out, advice->place);
    buf_printf(out,
               ", saves would go to %s that is %.0f times as fast (%s/s against %s/s), and drain "
               "from there. What has not drained may be lost if the host goes down",
               advice->in_memory ? "memory" : "a disk", advice->place_rate / advice->rate,
               text_size((uint64_t)advice->place_rate).text,
               text_size((uint64_t)advice->rate).text);
}

json_t *spool_advice_json(const struct spool_advice *advice)
{
    if (!advice->place)
        return json_null();
    return json_pack("{so sb sf sI sI}", "spool", json_text(advice->place), "in_memory",
                     advice->in_memory, "ratio", advice->place_rate / advice->rate,
                     "bytes_per_second", (json_int_t)advice->place_rate,
                     "directory_bytes_per_second", (json_int_t)advice->rate);
}

void spool_advice_free(struct spool_advice *advice)
{
    cleanup_free(&advice->place);
}

static uint64_t room_of(int site)
{
    AUTO_SPOOL struct spool spool = SPOOL_CLOSED;
    if (spool_open(settings()->spool, false, &spool) < 0) /* it would be empty */
        spool.root = fcntl(site, F_DUPFD_CLOEXEC, 0);
    struct spool_usage usage = spool_usage_measure(&spool);
    return MIN(usage.limit, usage.bytes + usage.free);
}

enum spool_fitness spool_fitness_for(const char *path, int dir, struct buf *detail)
{
    const char *place = settings()->spool;
    AUTO_CLOSE int site = open_site(place);
    if (site < 0) {
        buf_printf(detail, "saves go direct, as '%s' cannot be a spool: %s", place,
                   spool_strerror(site));
        return SPOOL_UNFIT;
    }
    uint64_t room = room_of(site), needed = room_needed(path);
    const char *flaw = lets_others_rename(site) ? "other users can take it away from that folder"
                       : room < needed ? "a checkpoint that does not fit waits for the drain"
                       : device_of(site) == device_of(dir)
                           ? "it is on the directory's own disk, and gains nothing"
                       : is_memory(site) ? "it takes memory, and a reboot empties it"
                                         : NULL;
    buf_printf(detail, "'%s' is local and private, and holds up to %s%s%s", place,
               text_size(room).text, flaw ? "; but " : "", flaw ? flaw : "");
    return flaw ? SPOOL_POOR : SPOOL_FIT;
}
