#include "objects/pipeline.h"

#include "objects/helper_thread.h"
#include "sys/file.h"
#include "sys/locked.h"

#include <sched.h>
#include <stdatomic.h>

#define THREADS_MAX 8

struct run {
    const struct pipeline *stages;
    pthread_mutex_t taking, finishing;
    pthread_cond_t turn;
    uint64_t taken, finished;
    _Atomic uint64_t unreported;
    _Atomic int error;
};

static void keep_first_error(struct run *run, int result)
{
    if (result < 0)
        atomic_compare_exchange_strong(&run->error, &(int){0}, result);
}

/* Whether there was a job. */
static bool do_job(struct run *run, void *job)
{
    const struct pipeline *stages = run->stages;
    pthread_mutex_lock(&run->taking);
    int bytes = run->error ? 0 : stages->take(stages->context, job);
    keep_first_error(run, bytes);
    uint64_t ticket = bytes > 0 ? run->taken++ : 0;
    pthread_mutex_unlock(&run->taking);
    if (bytes <= 0)
        return false;

    keep_first_error(run, stages->work(stages->context, job));
    if (!stages->finish) {
        run->unreported += bytes;
        return true;
    }

    pthread_mutex_lock(&run->finishing);
    while (run->finished != ticket)
        pthread_cond_wait(&run->turn, &run->finishing);
    if (!run->error)
        keep_first_error(run, stages->finish(stages->context, job));
    run->finished++;
    run->unreported += bytes;
    pthread_cond_broadcast(&run->turn);
    pthread_mutex_unlock(&run->finishing);
    return true;
}

/* No job begins meanwhile, so that a pace that rests holds up every thread. */
static void report_progress(struct run *run, const struct pace *pace)
{
    LOCKED(&run->taking);
    if (!run->error)
        keep_first_error(run, pace_step(pace, atomic_exchange(&run->unreported, 0)));
}

static bool do_jobs(struct run *run, const struct pace *pace)
{
    AUTO_FREE void *job = block_alloc(run->stages->job_size);
    if (!job)
        return false;
    memset(job, 0, sizeof(void *)); /* the rest is megabytes that a small content never touches */
    while (do_job(run, job))
        if (pace && run->unreported >= 4 * MIB)
            report_progress(run, pace);
    if (run->stages->release)
        run->stages->release(job);
    return true;
}

static void *run_helper(void *run)
{
    do_jobs(run, NULL);
    return NULL;
}

/* One thread for each processor: a thread that waits for one holds up all whose turn comes later.
 * A single processor gets two, so that one can work while the other waits for the disk. */
static size_t helpers_for(uint64_t bytes)
{
    cpu_set_t allowed;
    size_t processors =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : THREADS_MAX;
    return MIN(MIN(MAX(processors, 2), THREADS_MAX) - 1, bytes / (2 * JOB_BYTES));
}

int pipeline_run(const struct pipeline *pipeline, uint64_t bytes, const struct pace *pace)
{
    struct run run = {.stages = pipeline,
                      .taking = PTHREAD_MUTEX_INITIALIZER,
                      .finishing = PTHREAD_MUTEX_INITIALIZER,
                      .turn = PTHREAD_COND_INITIALIZER};
    pthread_t helpers[THREADS_MAX];
    size_t started = 0, wanted = helpers_for(bytes);
    while (started < wanted && helper_thread_start(&helpers[started], run_helper, &run))
        started++;

    if (!do_jobs(&run, pace))
        keep_first_error(&run, -ENOMEM);
    while (started)
        pthread_join(helpers[--started], NULL);
    report_progress(&run, pace);
    return run.error;
}
