/* The files of a checkpoint directory that history does not have, each with the reason. */
#pragma once

#include "ledger/history.h"
#include "sets/reasons.h"

struct unprotected {
    char *path;
    const struct wording *why;
};

typedef VEC(struct unprotected) unprotected_files;

/* The files at or below `below` ("" for all), up to `most` of them. */
int unprotected_list(const struct history *history, const char *below, size_t most,
                     unprotected_files *files);
void unprotected_free(unprotected_files *files);
