/* What waits in spools for one checkpoint directory. It only reads, and waits for no drain. */
#pragma once

#include "ledger/history.h"
#include "report/json_values.h"
#include "spool/drainer.h"

/* One of this user's on this host. */
struct own_spool {
    char *dir;
    struct backlog backlog;
    bool draining;
    strings stale; /* of any directory */
};

/* Any other, as its writers have announced it. */
struct announced_spool {
    const char *host, *dir;
    struct backlog backlog;
};

struct spool_status {
    VEC(struct own_spool) own;
    VEC(struct announced_spool) announced;
    struct arena texts;
};

/* For a zeroed one. */
int spool_status_gather(struct history *history, struct spool_status *status);
/* For a directory that has no store: only the spool that is set. */
int spool_status_gather_without_store(const char *dir, struct spool_status *status);
/* An array with an object for each. */
json_t *spool_status_json(const struct spool_status *status);
void spool_status_free(struct spool_status *status);
#define AUTO_SPOOL_STATUS CLEANUP(spool_status_free)

/* Adds the absolute paths of the files that were set aside. */
int spool_stale_files(const struct spool *spool, strings *paths);
