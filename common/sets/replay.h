/* Goes through a whole timeline, set by set, learning from each as the fold does. */
#pragma once

#include "sets/boundaries.h"

struct replay {
    /* By time, each run's together. They are reordered, and their `version` must be 0. */
    struct act *acts;
    size_t count;
    struct run_writer *writers;
    size_t writer_count;
    const char *declared;
    int64_t idle;
    /* Called for each set. A job's last may be open. */
    int (*visit)(const struct job_facts *facts, const struct set *set, void *context);
    void *context;

    /* Results: */
    struct earlier_set past[EARLIER_SETS_MAX];
    size_t past_count;
    struct arena arena;
};

int replay_run(struct replay *replay);
void replay_free(struct replay *replay);
#define AUTO_REPLAY CLEANUP(replay_free)
