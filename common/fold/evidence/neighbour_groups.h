/* Groups whose members lie in neighbouring directories. Each store replays the same timeline
 * (neighbours.h), so each comes to the same verdict, and puts back its own files. */
#pragma once

#include "fold/runs.h"

/* Whether a group of such a timeline has members in more than one directory. */
bool group_is_spread(const struct group *group);
/* Judges the job's last set again, with what its run saved next door. */
int neighbours_review(struct history *history, struct job *job);

/* A version of another directory that holds members of the same group as one of ours. */
struct counterpart {
    char *dir;
    uint32_t version; /* 0 if no fold has recorded it yet */
    bool sure;        /* the group has training state; two sets of weights may be two experiments */
};

typedef VEC(struct counterpart) counterparts;

int neighbours_find_counterparts(struct history *history, uint32_t version, counterparts *found);
void counterparts_free(counterparts *list);
