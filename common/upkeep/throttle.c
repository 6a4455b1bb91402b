#include "upkeep/throttle.h"

#include "store/record.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "upkeep/packing_turn.h"

#include <poll.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define WORK_AT_FIRST (25 * MILLISECOND) /* small checkpoints need no more */
#define WORK_AT_A_TIME (5 * MILLISECOND)
#define REST_PER_WORK 99 /* a training that waits for every processor loses about 2% */
#define REST_AT_A_TIME (100 * MILLISECOND)
#define REST_IN_ANY_CASE (60 * SECOND)
#define LOAD_SPAN (250 * MILLISECOND)

void throttle_lower_priority(void)
{
    enum { IO_WHO_PROCESS = 1, IO_CLASS_IDLE = 3 << 13 };
    setpriority(PRIO_PROCESS, 0, 19);
    sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
    syscall(SYS_ioprio_set, IO_WHO_PROCESS, 0, IO_CLASS_IDLE);
    /* With autogroups, sessions share the processors equally, and the above counts only within one.
     * A session of our own leaves the keeper's heartbeat its priority. */
    AUTO_CLOSE int group =
        setsid() < 0 ? -1 : file_open_at(AT_FDCWD, "/proc/self/autogroup", O_WRONLY, 0);
    if (group >= 0)
        file_write_all(group, "19", 2);
}

/* `processors` is 0 if the kernel does not say. */
static struct load read_load(void)
{
    enum { FIELD_IDLE = 3, FIELD_WAITING = 4 };
    struct load load = {clock_steady(), clock_read(CLOCK_PROCESS_CPUTIME_ID), 0, 0};
    char line[256] = "";
    AUTO_CLOSE int fd = file_open_at(AT_FDCWD, "/proc/stat", O_RDONLY, 0);
    if (fd < 0 || file_read_upto(fd, line, sizeof line - 1, 0) <= 0 || !str_starts(line, "cpu "))
        return load;
    const char *at = line + strlen("cpu");
    for (int field = 0; field <= FIELD_WAITING; field++) {
        at += strspn(at, " ");
        int64_t ticks = (int64_t)record_digits(&at, 10);
        load.idle += field >= FIELD_IDLE ? ticks * (SECOND / sysconf(_SC_CLK_TCK)) : 0;
    }
    load.processors = sysconf(_SC_NPROCESSORS_ONLN);
    return load;
}

/* Crowded is when others use more than a third of the machine. */
static void watch_load(struct throttle *throttle)
{
    if (clock_steady() - throttle->load.time < LOAD_SPAN)
        return;
    struct load then = TAKE(throttle->load, read_load()), now = throttle->load;
    int64_t all = (now.time - then.time) * now.processors;
    int64_t others = all - (now.idle - then.idle) - (now.own - then.own);
    throttle->crowded = then.processors && now.processors && 3 * others > all;
}

static bool is_hurried(const struct throttle *throttle)
{
    return throttle->rested >= REST_IN_ANY_CASE &&
           poll(&(struct pollfd){.fd = throttle->hurry_pipe, .events = POLLIN}, 1, 0) != 0;
}

static int rest_if_crowded(void *context, uint64_t bytes)
{
    struct throttle *throttle = context;
    int64_t work = clock_read(CLOCK_PROCESS_CPUTIME_ID) - throttle->worked;
    /* Without bytes, the caller has just made sure of its lease and is about to delete. */
    if (!bytes)
        return 0;
    if (work >= WORK_AT_A_TIME) {
        throttle->worked += work;
        throttle->owed += work * REST_PER_WORK;
    }
    watch_load(throttle);
    if (!throttle->crowded || is_hurried(throttle))
        throttle->owed = 0;
    if (!throttle->owed)
        return 0;
    int64_t rest = MIN(throttle->owed, REST_AT_A_TIME);
    clock_sleep(rest);
    throttle->rested += rest;
    throttle->owed -= rest;
    return throttle->owed ? TURN_RESTING : 0;
}

const struct pace *throttle_start(struct throttle *throttle, int hurry_pipe)
{
    *throttle = (struct throttle){{rest_if_crowded, throttle},
                                  hurry_pipe,
                                  WORK_AT_FIRST,
                                  .crowded = true,
                                  .load = read_load()};
    return &throttle->pace;
}
