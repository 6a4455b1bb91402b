/* Turning the writers' logs into versions. It never changes a live file, and may be killed. */
#pragma once

#include "fold/spooled_writers.h"
#include "ledger/history.h"
#include "sys/process.h"

enum scan {
    SCAN_FOR_NEW_WRITERS, /* only where a writer has come since the last fold */
    SCAN_PRESENT,         /* also take in what has changed unprotected, but not what is missing */
    SCAN_ALL,
};

struct live_writer {
    struct process process;
    bool launched; /* a launcher named its run */
    char *host, *run;
    bool only_drains; /* it has ended, and changes of its wait in a spool */
};

struct fold {
    enum scan scan;
    bool patient; /* a run whose writers have all exited may yet start another */
    bool decide;  /* wait until each writer on another host that matters is known alive or dead */
    bool force;   /* end every open set now */
    bool prompt;  /* someone wants to see the last save, though its writer lives on */
    uint32_t failed_root; /* the first process of a run that is known to have failed, or 0 */
    /* May be NULL. It stages records of its own about the new versions, which share their commit.
     */
    int (*before_commit)(struct history *history);

    /* Results: */
    bool repeated;
    size_t open_events;
    int64_t due; /* the least wait that would show another save; 0 if none would */
    VEC(struct live_writer) alive;
    struct undrained undrained;
};

void fold_free(struct fold *fold);
#define AUTO_FOLD CLEANUP(fold_free)

/* With the ledger's lease held. Commits. */
int fold_locked(struct history *history, struct fold *fold);
/* Adopts what has changed unprotected, in memory alone. The handle is stale afterwards. */
int fold_preview(struct history *history);
/* Takes the lease for the time. A store that we may not write is left as it is, with no error.
 * With `prompt`, it may wait a moment to see whether more of a checkpoint is coming. */
int history_fold(struct history *history, struct fold *fold);
