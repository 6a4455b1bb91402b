/* What `explain` tells: an experiment's groups as its last sets show them, and the files of a
 * directory that history does not have. */
#pragma once

#include "fold/evidence/neighbours.h"

struct line_groups {
    struct groups groups;
    /* Where some members lie in neighbouring directories, the roles start at the folder that holds
     * them all, and ours with this. */
    const char *prefix;
    struct past past;
    struct neighbourhood hood;
};

/* `declared` is as CKPTSAFE_SET, or NULL. */
int line_groups_find(struct history *history, uint32_t line, const char *declared,
                     struct line_groups *found);
void line_groups_free(struct line_groups *found);

struct unprotected {
    char *path;
    const struct wording *why;
};

typedef VEC(struct unprotected) unprotected_files;

/* The files at or below `below` ("" for all), up to `most` of them. */
int unprotected_list(const struct history *history, const char *below, size_t most,
                     unprotected_files *files);
void unprotected_free(unprotected_files *files);
