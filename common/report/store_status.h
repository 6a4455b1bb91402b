/* What `status` tells of a store: its size, its writers, its failed saves and the keeper's recent
 * warnings. It only reads. */
#pragma once

#include "fold/fold.h"
#include "report/json_values.h"
#include "report/space/disk_usage.h"
#include "report/spool_status.h"

struct store_status {
    struct history *history;
    const struct fold *fold; /* that has just been made; it knows the live writers */

    /* Results: */
    struct disk_usage usage;
    struct growth growth;
    struct spool_status spools;
    size_t versions;
    strings failed_saves, notices; /* absolute paths; and texts, the oldest first */
};

int store_status_gather(struct store_status *status);
json_t *store_status_json(const struct store_status *status);
/* Frees the results, even after a failure. */
void store_status_free(struct store_status *status);
