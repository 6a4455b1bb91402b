/* A new directory at a version, with the history up to it, that stands alone.
 *
 *   F1  It is built under a hidden name, and gets its own once all of it is durable.
 *   F2  It shares no file that ckptsafe or a training program may change in place.
 *   F3  Its live files are extracted from its own store, and checked against their hashes.
 *   F4  The original is only read, and needs no write permission. */
#pragma once

#include "ledger/history.h"
#include "store/problem.h"

struct fork_request {
    struct history *history; /* the original, with its experiments known */
    const struct version *version;
    const char *to; /* it is missing or empty */
    bool copy;      /* make no hard links */

    /* Results: */
    uint64_t versions, files, bytes; /* those that it has; its live files and their size */
    uint64_t shared, copied;         /* of its history: the bytes of shared packs, and the rest */
    uint64_t foreign;                /* the files of other experiments that the version has too */
    strings unprotected, left_out;   /* what history does not have, by whether it was copied */
};

/* It warns of all that the fork lacks, or that still ties it to the original. */
int fork_run(struct fork_request *request, struct buf *why);
void fork_request_free(struct fork_request *request);
