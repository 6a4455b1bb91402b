/* Fetching a history from a remote, in two steps, so that a REF can be looked up in the remote's
 * ledger between them. Packs come first and the ledger last, so a cut pull leaves no version
 * without its data. No live file changes. */
#pragma once

#include "remote/transfer.h"

struct pull {
    struct transfer *transfer;
    struct history *theirs; /* has no store but the downloaded ledger */

    /* The rest is the pull's own. */
    hashes wanted;
    bool *tried; /* for each of the manifest's packs */
};

/* Opens the transfer's history in exactly this directory, which is made if need be, and reads the
 * remote's ledger into `theirs`. It refuses a remote that has no history, or a diverged one. */
int pull_prepare(struct pull *pull, const char *dir);
/* Fetches the contents of `version`, which is one of `theirs`, or with NULL those of all versions,
 * and then extends the ledger. */
int pull_fetch(struct pull *pull, const struct version *version);
void pull_free(struct pull *pull);
