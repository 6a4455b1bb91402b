/* What `explain` tells: an experiment's groups as its last sets show them, and the files of a
 * directory that history does not have. */
#pragma once

#include "fold/evidence/neighbours.h"

struct experiment_groups {
    struct groups groups;
    /* Where some members lie in neighbouring directories, the roles start at the folder that holds
     * them all, and ours with this. */
    const char *prefix;
    struct past past;
    struct neighbourhood hood;
};

/* `declared` is as CKPTSAFE_SET, or NULL. */
int experiment_groups_find(struct history *history, uint32_t experiment, const char *declared,
                           struct experiment_groups *found);
void experiment_groups_free(struct experiment_groups *found);

struct unprotected {
    char *path;
    const struct wording *why;
};

typedef VEC(struct unprotected) unprotected_files;

/* The files at or below `below` ("" for all), up to `most` of them. */
int unprotected_list(const struct history *history, const char *below, size_t most,
                     unprotected_files *files);
void unprotected_free(unprotected_files *files);
