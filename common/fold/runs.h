/* What is not judged yet, from the logs and from the versions of resting sets, sorted into runs and
 * their jobs. */
#pragma once

#include "fold/evidence/earlier_sets.h"
#include "fold/logs.h"
#include "sets/boundaries.h"

struct run {
    const char *name;
    VEC(struct log *) logs;
    VEC(struct run_writer) writers; /* one for each log, and then one for all whose logs are gone */
    acts acts;                      /* until they go to its jobs */
    logged_list inert;
    const struct logged *first_spooled; /* at which it stands still, or NULL */
};

struct job {
    struct run *run;
    acts acts; /* those before `first` are dealt with */
    size_t first;
    bool waiting; /* its first set has not ended */

    /* Results of job_find_set(): */
    struct job_facts facts;
    struct earlier_sets past;
    struct set set;
};

struct runs {
    VEC(struct run *) all;
    VEC(struct job *) jobs;
    struct arena arena;
};

int runs_gather(struct history *history, struct logs *logs, const logged_list *events,
                struct runs *runs);
void runs_free(struct runs *runs);
#define AUTO_RUNS CLEANUP(runs_free)

static inline bool job_has_acts(const struct job *job)
{
    return job->first < job->acts.count;
}

static inline const struct act *job_first_act(const struct job *job)
{
    return &job->acts.items[job->first];
}

/* The fields are those of struct fold. */
struct set_request {
    bool patient, prompt, force;
    uint32_t failed_root;
};

/* Finds the job's first set, and judges it. */
int job_find_set(struct history *history, struct job *job, struct set_request request);

/* NULL for an act that is in a version already. */
static inline struct logged *logged_of(const struct act *act)
{
    return act->version ? NULL : act->source;
}
