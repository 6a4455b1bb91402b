/* Runs a stream of jobs on several threads. Each thread carries one job through all three stages,
 * so its bytes stay in that processor's cache. The caller is one of the threads, and does all the
 * work if no other can be started. */
#pragma once

#include "objects/pace.h"

#include <stddef.h>

/* A job takes chunks until it has this many bytes. */
#define JOB_BYTES ((size_t)1 << 20)

struct pipeline {
    void *context;
    size_t job_size; /* each thread has one job, whose first pointer starts as NULL */
    /* One at a time. Returns the job's raw bytes, or 0 when there is no more. */
    int (*take)(void *context, void *job);
    int (*work)(void *context, void *job);
    /* One at a time, in the order of take(). May be NULL. */
    int (*finish)(void *context, void *job);
    void (*release)(void *job); /* may be NULL */
};

/* `bytes` is about how much there is to do. The first error ends it. */
int pipeline_run(const struct pipeline *pipeline, uint64_t bytes, const struct pace *pace);
