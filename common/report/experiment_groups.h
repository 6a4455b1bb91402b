/* An experiment's groups, as its last sets show them. It only reads. The result starts zeroed, and
 * is freed even after a failure. */
#pragma once

#include "fold/evidence/neighbours.h"

struct experiment_groups {
    struct groups groups;
    /* Where some members lie in neighbouring directories, the roles start at the folder that holds
     * them all, and ours with this. */
    const char *prefix;
    struct earlier_sets past;
    struct neighbourhood hood;
};

/* `declared` is as CKPTSAFE_SET, or NULL. */
int experiment_groups_find(struct history *history, uint32_t experiment, const char *declared,
                           struct experiment_groups *found);
void experiment_groups_free(struct experiment_groups *found);
