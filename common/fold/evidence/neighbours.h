/* Checkpoints whose files lie in neighbouring directories, such as out/models and out/optim. Each
 * directory has a store of its own, so no store sees the whole set. This reads the stores that the
 * same runs have saved to, and puts what they did on one timeline. */
#pragma once

#include "fold/evidence/directory_copies.h"
#include "fold/runs.h"
#include "sets/replay.h"

struct neighbour {
    struct history *history;
    struct logs logs;
    const char *prefix; /* of its paths in the timeline */
    struct first_save first_save;
};

/* The `source` of an act in the timeline. */
struct provenance {
    const struct neighbour *neighbour; /* the first is the store that asked */
    uint32_t version;                  /* or 0 */
    struct act *original;              /* if it is of the job that asked */
};

struct neighbourhood {
    VEC(struct neighbour *) all; /* one alone means that there are none */
    bool unsure;                 /* one of them may be a copy, whose original was passed over */
    acts timeline;
    VEC(struct run_writer) writers;
    struct replay replay;
    struct arena arena;
};

/* Gathers the timeline around version `last`, with the first set of `job` if that is not NULL. It
 * only reads. A neighbour that cannot be read counts as none. */
int neighbourhood_open(struct history *history, uint32_t last, struct job *job,
                       struct neighbourhood *hood);
void neighbourhood_close(struct neighbourhood *hood);
#define AUTO_NEIGHBOURHOOD CLEANUP(neighbourhood_close)
