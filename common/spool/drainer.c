#include "spool/drainer.h"

#include "spool/owners.h"
#include "store/store.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/spawn.h"

#include <signal.h>
#include <stdio.h>

#define FILE_DRAINER "drainer"
#define LOOK_EVERY (10 * MILLISECOND)
/* In this time a new drainer has taken its lock. */
#define START_TAKES (1 * SECOND)
#define STARTS_IN_VAIN_MAX 10
#define CALLS_END_AFTER (20 * MILLISECOND)
#define REST (2 * MILLISECOND)
#define RESTS_SAVED_UP (500 * MILLISECOND)
#define TIME_PER_REST 4
#define DEATH_TAKES_AT_MOST (30 * SECOND)

/* What the file holds. Only a drainer that runs can vouch for it. */
struct state {
    struct progress {
        uint64_t id, bytes;
    } progress;
    uint64_t turn_of;
    struct process drainer;
};

static char *(*find_command)(void);

void drainer_listen(char *(*command_path)(void))
{
    find_command = command_path;
}

bool drainer_is_running(const struct spool *spool)
{
    struct flock range = {.l_type = F_WRLCK};
    AUTO_CLOSE int fd = file_open_regular(spool->root, FILE_DRAINER, NULL);
    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

int drainer_start(const struct spool *spool)
{
    if (drainer_is_running(spool))
        return 0;
    char *command = find_command ? find_command() : NULL;
    return command ? spawn_detached(
                         (char *[]){command, "-C", "/", "keeper", "--spool", spool->dir, NULL})
                   : -ENOENT;
}

int drainer_ask_to_give_way(const struct spool *spool)
{
    struct timespec now = timespec_of(clock_wall());
    return sys_result(futimens(spool->root, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, now}));
}

void drainer_give_way(const struct spool *spool)
{
    static int64_t rested_until; /* as if each rest had been followed by its share of work */
    struct stat status;
    for (int64_t now, age; fstat(spool->root, &status) == 0; clock_sleep(REST)) {
        now = clock_steady();
        age = clock_age(nanoseconds(status.st_mtim));
        if (age < 0 || age > CALLS_END_AFTER || rested_until > now)
            return;
        rested_until =
            MAX(rested_until, now - TIME_PER_REST * RESTS_SAVED_UP) + TIME_PER_REST * REST;
    }
}

int drainer_claim(const struct spool *spool)
{
    struct flock range = {.l_type = F_WRLCK};
    AUTO_CLOSE int fd =
        file_open_at(spool->root, FILE_DRAINER, O_WRONLY | O_CREAT | O_NOFOLLOW, 0600);
    TRY(fd);
    TRY(sys_result(fcntl(fd, F_OFD_SETLK, &range)));
    struct state state = {.drainer = process_self()};
    file_write_exact(fd, &state, sizeof state, 0);
    return TAKE(fd, -1);
}

static struct state read_state(const struct spool *spool)
{
    struct state state;
    AUTO_CLOSE int fd = file_open_regular(spool->root, FILE_DRAINER, NULL);
    return fd >= 0 && file_read_exact(fd, &state, sizeof state, 0) == 0 ? state : (struct state){0};
}

/* Its start time tells it from a later process with its pid. */
static void kill_drainer(const struct spool *spool)
{
    struct process drainer = read_state(spool).drainer;
    if (host_equal(drainer.host, host_self()) && (pid_t)drainer.pid > 1 && drainer.start &&
        (pid_t)drainer.pid != getpid() && process_vitality(&drainer) == PROCESS_ALIVE)
        kill((pid_t)drainer.pid, SIGKILL);
}

int drainer_displace(const struct spool *spool)
{
    for (int64_t began = clock_steady();; clock_sleep(LOOK_EVERY)) {
        int claim = drainer_claim(spool);
        if (claim != -EAGAIN)
            return claim;
        if (clock_steady() - began > DEATH_TAKES_AT_MOST)
            return -EBUSY;
        kill_drainer(spool);
    }
}

void drainer_tell_turn(int claim, uint64_t id)
{
    file_write_exact(claim, &id, sizeof id, offsetof(struct state, turn_of));
}

void drainer_tell_progress(int claim, uint64_t id, uint64_t bytes)
{
    file_write_exact(claim, &(struct progress){id, bytes}, sizeof(struct progress), 0);
}

static bool is_meant(const struct spool *spool, const struct spool_entry *entry,
                     const struct drain_goal *goal)
{
    if (entry->flags & SPOOLED_OPEN ? owner_is_alive(spool, entry->owner)
                                    : goal->turn && entry->turn > goal->turn)
        return false;
    return (!goal->dir || spool_entry_concerns(entry, goal->dir, goal->owner)) &&
           (!goal->includes || goal->includes(goal->context, spool, entry));
}

const char *drainer_strerror(int error)
{
    return error == -ENODEV ? "its filesystem is not mounted" : store_strerror(error);
}

static void note_error(const struct spool_entry *entry, struct backlog *backlog)
{
    const char *path = spool_entry_target(entry);
    if (!entry->error || entry->failed_at < backlog->failed_at)
        return;
    backlog->error = entry->error;
    backlog->failed_at = entry->failed_at;
    snprintf(backlog->failed_path, sizeof backlog->failed_path, "%s",
             path + strlen(path) - MIN(strlen(path), sizeof backlog->failed_path - 1));
}

int drainer_backlog(struct spool *spool, const struct drain_goal *goal, struct backlog *backlog)
{
    struct progress progress = read_state(spool).progress;
    const struct spool_entry *last = NULL;
    *backlog = (struct backlog){0};
    SPOOL_LOCKED(spool, false);
    backlog->last_turn = spool->queue->last_turn;
    VEC_EACH (entry, &spool->queue->entries) {
        if (!is_meant(spool, entry, goal))
            continue;
        uint64_t bytes = spool_entry_bytes(last = entry);
        backlog->entries++;
        backlog->without_turn += !entry->turn;
        backlog->since = backlog->since ? backlog->since : entry->time;
        backlog->files += entry->kind == SPOOL_SAVE && !(entry->flags & SPOOLED_OPEN);
        backlog->bytes += bytes - (entry->id == progress.id ? MIN(progress.bytes, bytes) : 0);
        note_error(entry, backlog);
    }
    for (const struct spool_entry *entry = spool->queue->entries.items; last && entry < last;
         entry++)
        if (spool_entry_concerns(entry, last->dir, last->owner))
            note_error(entry, backlog);
    return 0;
}

static int has_left_queue(struct spool *spool, uint64_t id)
{
    SPOOL_LOCKED(spool, false);
    return !queue_find(spool->queue, id);
}

static void await_end_of_turn(struct spool *spool)
{
    struct state state = read_state(spool);
    if (!state.turn_of || has_left_queue(spool, state.turn_of) <= 0)
        return;
    while (read_state(spool).turn_of == state.turn_of && drainer_is_running(spool))
        clock_sleep(MILLISECOND);
}

int drainer_await(struct spool *spool, struct drain_goal goal, struct backlog *left)
{
    int64_t began = clock_wall(), started_at = 0;
    unsigned starts = 0;
    TRY(drainer_backlog(spool, &goal, left));
    for (struct backlog first = *left; left->entries;) {
        size_t entries = left->entries;
        /* An entry that was open may yet get a turn, and is one of those that are meant. */
        goal.turn = goal.turn || left->without_turn ? goal.turn : left->last_turn;
        if (left->error && left->failed_at >= began)
            return left->error;
        if (goal.step)
            TRY(goal.step(goal.context, first.bytes - MIN(left->bytes, first.bytes), first.bytes));
        if ((!starts || clock_steady() - started_at > START_TAKES) && !drainer_is_running(spool)) {
            TRY(starts++ < STARTS_IN_VAIN_MAX ? drainer_start(spool) : -ECHILD);
            started_at = clock_steady();
        }
        clock_sleep(LOOK_EVERY);
        TRY(drainer_backlog(spool, &goal, left));
        starts = left->entries < entries ? MIN(starts, 1) : starts;
    }
    await_end_of_turn(spool);
    return 0;
}
