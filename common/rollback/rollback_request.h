/* A rollback as a user asks for it. A checkpoint may be spread over neighbouring directories, and
 * then each has a share of the work. All shares are locked and planned before any file changes, and
 * each is then carried out all or nothing. */
#pragma once

#include "rollback/rollback_plan.h"
#include "store/problem.h"

struct rollback_share {
    struct history *history;
    struct rollback_plan plan;
};

struct rollback_request {
    char *const *paths; /* as typed, ending with NULL; none means the whole checkpoint */
    bool force;         /* even while a writer is alive */
    bool dry_run;       /* only plan */

    /* The request owns these, and their leases, until it is freed. */
    struct rollback_share own; /* the caller opens its history */
    VEC(struct rollback_share) neighbours;
};

/* `target` is a version of the request's own history. */
int rollback_request_run(struct rollback_request *request, const struct version *target,
                         struct buf *why);
void rollback_request_free(struct rollback_request *request);
