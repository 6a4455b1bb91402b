/* Whether a group is broken. Undoing a good save is worse than leaving a mixed one, so that takes
 * evidence. verdict.c has the table. */
#pragma once

#include "sets/layouts.h"

enum ending_kind {
    ENDING_WENT_ON, /* to the next set, or `commit` ran, or nobody knows */
    ENDING_EXITED,  /* with status 0 */
    ENDING_STOPPED, /* the program ended itself on a signal */
    ENDING_DIED,
};

struct ending {
    enum ending_kind kind;
    int64_t time; /* where that is unknown, the last sign of life */
};

/* Forms the groups of the set among the first `extent` acts, and gives each its reason. A pointer,
 * and a deletion that was rotation, get the broken group that they go back with. */
int groups_judge(const struct job_facts *facts, size_t extent, struct ending ending,
                 struct groups *groups);

/* `layout` is its group's. */
enum need member_need(const struct member *member, const struct layout *layout);
/* How long after the act before it a member may still be on its way. */
int64_t member_allowance(const struct member *member);
