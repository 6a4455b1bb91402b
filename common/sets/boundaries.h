/* Where one checkpoint ends and the next begins. A pause alone does not end a set; names do, or the
 * end of its writers. A set whose writers rest can be shown as a version, but is judged only once
 * it has ended, since the rest of it may still come. */
#pragma once

#include "sets/verdict.h"

enum set_state { SET_OPEN, SET_RESTING, SET_ENDED };

struct set {
    enum set_state state;
    size_t extent; /* no act of it lies at or past this index */
    bool last;     /* of its job's acts, no later one has ended it */
    bool wanting;  /* as it stands, a death would leave it without a member */
    struct ending ending;
    int64_t due; /* of an open one: how much more rest would let it be shown; 0 if none would */
    struct groups groups; /* judged, unless it is open */
};

/* Marks the acts of the job's first set. */
int set_find_first(const struct job_facts *facts, struct set *set);
void set_free(struct set *set);
#define AUTO_SET CLEANUP(set_free)

/* Moves the acts of the set to the front, in order, and returns how many they are. */
size_t set_gather_acts(const struct job_facts *facts, const struct set *set);
